#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include <bsp/stream.hpp>

namespace bsp::cli {

/// Prints the keys or values of a .rows file, knowing only the name of their type.
class StoredText {
 public:
  /// A type that it cannot take apart is printed in hexadecimal.
  explicit StoredText(std::string_view type_name);

  /// Throws Reader::DecodeError if `bytes` are not one value of the type.
  void append(std::string& out, std::span<const std::byte> bytes) const;

 private:
  std::function<void(std::string&, Reader&)> print_;
};

}  // namespace bsp::cli
