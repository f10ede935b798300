// Hadoop's classes for keys and values, and their counterparts among the types of a record.
#pragma once

#include "io/seq/java_bytes.hpp"

namespace bsp::io::seq {

struct Writable {
  using Convert = void (*)(JavaReader& in, std::vector<std::byte>& out);

  /// Without its package.
  std::string_view name;
  std::string_view type;
  /// From Java's bytes to a record's. Throws Malformed.
  Convert decode;
  /// The other way. Null where another class is written for the type, or the type is only a widening of the class.
  Convert encode = nullptr;

  [[nodiscard]] std::string java_class() const;
};

/// How to read `java_class` as `type`, or as its own type if that is empty. Null if it cannot be.
const Writable* writable_to_read(std::string_view java_class, std::string_view type = {});

/// Null if no class holds the type.
const Writable* writable_to_write(std::string_view type);

}  // namespace bsp::io::seq
