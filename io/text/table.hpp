// Working out where the numbers of a delimited text lie.
#pragma once

#include <bsp/io/options.hpp>
#include <bsp/io/shape.hpp>

#include "io/mapping.hpp"

namespace bsp::io::delimited {

struct Table {
  char separator = ',';
  /// The offset of the first row of numbers, and its line.
  std::size_t start = 0;
  std::size_t first_line = 0;
  /// The fields of that row, and those of them that hold numbers. Any others are empty, but for the labels.
  std::size_t fields = 0;
  Range numbers;
  bool labelled = false;
  bool has_header = false;
  /// What was taken as a title, a header or labels, and any other reading that was passed over.
  std::vector<std::string> notes;
};

/// Judges from the top of the file. Throws InputError if it holds no numbers, or can be read in two ways.
Table find_table(const MappedFile& file, const TextLayout& given);

}  // namespace bsp::io::delimited
