// Telling the lines at the top of a delimited text apart: comments, titles, the header and the first row of data.
#pragma once

#include "io/text/sample.hpp"
#include "io/text/table.hpp"

namespace bsp::io::delimited {

/// Its pointers and spans refer to the rows of the sample.
struct Headings {
  /// The fields in a row of data.
  std::size_t width = 0;
  /// The sample without its comments is `above` and then `data`.
  std::span<const Row> above;
  std::span<const Row> data;
  /// The line in `above` that names the columns, if there is one.
  const Row* header = nullptr;
  /// A last line of `above` that has one field fewer than the rows, as a header without a corner does.
  const Row* short_header = nullptr;
  Table::EmptyRows empty_rows = Table::EmptyRows::refused;
  /// The first line may give the numbers of rows and columns below it.
  bool starts_with_shape = false;
};

/// Erases the comments from `sample`, and divides the rest. Throws InputError if there is no row of data, or if a line
/// may as well be data as not.
Headings find_headings(const MappedFile& file, const TextLayout& given, Sample& sample);

}  // namespace bsp::io::delimited
