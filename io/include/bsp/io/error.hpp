#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace bsp::io {

/// Is thrown when something that the user supplied is wrong: a file, a path, a flag or a setting. If one leaves a step
/// of an app, in any process, the job prints its text as one line and exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  /// Makes an error whose text is the file's name, a colon and `cause`.
  InputError(const std::filesystem::path& file, const std::string& cause)
      : std::runtime_error(file.string() + ": " + cause) {}
};

}  // namespace bsp::io
