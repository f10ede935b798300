// The classes in which Hama and Mahout store a matrix's rows.
#pragma once

#include <bsp/io/options.hpp>

#include "io/seq/java_bytes.hpp"

namespace bsp::io::seq {

/// The functions that read throw Malformed.
struct VectorClass {
  std::string_view name;
  std::size_t (*size)(JavaReader in);
  /// `row` has the vector's size, and starts as zeros.
  void (*decode)(JavaReader& in, std::span<double> row);
  /// Null for a class that is only read.
  void (*encode)(std::span<const double> row, std::vector<std::byte>& out) = nullptr;
};

/// Null if there is none.
const VectorClass* find_vector_class(std::string_view name);

const VectorClass& vector_class(SequenceFileOptions::VectorClass choice);

}  // namespace bsp::io::seq
