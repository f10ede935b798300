/// \file
/// The header of a Matrix Market file, for a parser of your own.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include <bsp/io/shape.hpp>

namespace bsp::io {

/// What the banner and the size line of a Matrix Market file say.
struct MarketHeader {
  /// A `symmetric` or `skew` file stores only the lower triangle.
  enum class Symmetry : std::uint8_t { general, symmetric, skew };

  /// Returns true if `text` starts with the banner, in any letter case.
  static bool starts(std::string_view text);

  /// Reads the header at the top of `text`. Throws InputError, which names `file`, if it is not that of a real, integer
  /// or pattern matrix.
  MarketHeader(std::string_view text, const std::filesystem::path& file);

  /// If it is true, each entry has its row and its column, from 1. Otherwise the values come column by column.
  bool coordinate = false;
  /// If it is true, the entries have no values, and stand for ones.
  bool pattern = false;
  /// Which entries the file leaves out.
  Symmetry symmetry = Symmetry::general;
  /// The shape of the whole matrix.
  Shape shape;
  /// The number of entries that the file must store.
  std::size_t entries = 0;
  /// The offset of the line after the size line.
  std::size_t body = 0;
};

}  // namespace bsp::io
