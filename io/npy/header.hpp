#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/core/element_type.hpp>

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

/// `start` returns that many bytes from the start of the array's file, or all of them if there are fewer. Throws
/// InputError, which names `file`.
Header read_header(const std::function<std::string_view(std::size_t)>& start, const std::filesystem::path& file);

/// Returns `dtype` without its byte order.
std::string_view code_of(std::string_view dtype);
/// Returns the element type for one of NumPy's type strings, or nothing if there is none.
std::optional<ElementType> element_type_for(std::string_view dtype);
/// Returns the little-endian type string for `type`.
std::string dtype_for(ElementType type);

/// The header of a matrix in C order, padded as NumPy pads it.
std::vector<std::byte> encode_header(std::span<const std::size_t> dimensions, std::string_view dtype);

}  // namespace bsp::io::npy
