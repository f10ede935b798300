#include <bsp/io/sparse.hpp>

#include "io/text/market_lines.hpp"

namespace bsp::io {

std::vector<SparseEntry> read_sparse_entries(std::string_view text, Range bytes, const std::filesystem::path& file) {
  const MarketHeader header(text, file);
  if (!header.coordinate) throw InputError(file, "is a dense array, not a list of entries");
  const market::Lines lines(text, header, file);
  std::vector<SparseEntry> entries;
  for (LineCursor cursor(text, intersection(bytes, {header.body, text.size()})); const auto line = cursor.next();)
    lines.take_entry(*line, entries);
  return entries;
}

}  // namespace bsp::io
