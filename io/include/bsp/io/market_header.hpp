// Internal: bsp::io and bsp::graph share it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include <bsp/io/shape.hpp>

namespace bsp::io {

/// The banner and the size line of a Matrix Market file, for those who read its entries themselves.
struct MarketHeader {
  enum class Symmetry : std::uint8_t { general, symmetric, skew };

  /// Whether `text` starts with the banner, in any letter case.
  static bool starts(std::string_view text);

  /// Throws InputError, naming `file`.
  MarketHeader(std::string_view text, const std::filesystem::path& file);

  /// Each entry has its row and its column, from 1. Otherwise the values come column by column.
  bool coordinate = false;
  /// The entries have no values, and stand for ones.
  bool pattern = false;
  Symmetry symmetry = Symmetry::general;
  Shape shape;
  /// Those that the file must store.
  std::size_t entries = 0;
  /// The offset of the line after the size line.
  std::size_t body = 0;
};

}  // namespace bsp::io
