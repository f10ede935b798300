#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace bsp::io {

/// Something the user supplied is wrong: a file, a path, a flag or a setting.
/// A job that meets one, in any process, prints its text as one line and exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const std::filesystem::path& file, const std::string& cause)
      : std::runtime_error(file.string() + ": " + cause) {}
};

}  // namespace bsp::io
