#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/io/shape.hpp>

#include "io/mapping.hpp"

namespace bsp::io::npy {

inline constexpr std::string_view magic{"\x93NUMPY"};

struct Header {
  int major_version = 1;
  /// NumPy's type string, such as "<f8".
  std::string dtype;
  bool fortran_order = false;
  std::vector<std::size_t> dimensions;
  std::size_t data_offset = 0;
};

/// Throws InputError.
Header read_header(const MappedFile& file);

/// The header of a matrix in C order, padded as NumPy pads it.
std::vector<std::byte> encode_header(std::span<const std::size_t> dimensions, std::string_view dtype);

}  // namespace bsp::io::npy
