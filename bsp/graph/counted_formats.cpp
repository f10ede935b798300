#include "counted_formats.hpp"

#include <bsp/io/market_header.hpp>

namespace bsp::graph {
namespace {

using io::delimited::Field;

bool is_count(const Field& field) { return field.is_whole() && field.value >= 0 && field.value < 0x1p53; }

std::size_t count_in(const Field& field) { return static_cast<std::size_t>(field.value); }

std::vector<Field> words_of(std::string_view line) {
  EdgeFields split;
  split.read(line, {' '});
  return std::move(split.fields);
}

}  // namespace

EdgeLayout market_layout(const GraphText& file) {
  using Symmetry = io::MarketHeader::Symmetry;
  const io::MarketHeader market(file.text, file.name);
  if (!market.coordinate) throw InputError(file.name, "is a dense array, and only a coordinate file lists edges");
  return {.counts = Counts{Counts::Format::market, market.shape, market.entries, market.symmetry == Symmetry::skew},
          .start = market.body,
          .width = market.pattern ? 2U : 3U,
          .most_fields = market.pattern ? 2U : 3U,
          .weight = market.pattern ? std::nullopt : std::optional<std::size_t>(2),
          .is_symmetric = market.symmetry != Symmetry::general};
}

std::optional<EdgeLayout> dimacs_layout(const GraphText& file, std::size_t skipped_lines) {
  io::LineCursor lines(file.text, {0, file.text.size()}, skipped_lines);
  std::optional<std::string_view> line = lines.next();
  while (line && (!has_content(*line) || is_dimacs_comment(*line))) line = lines.next();
  if (!line) return std::nullopt;
  const std::vector<Field> words = words_of(*line);
  if (words.size() != 4 || words[0].text != "p" || words[1].kind != Field::Kind::text || !is_count(words[2]) ||
      !is_count(words[3]))
    return std::nullopt;
  const std::string_view problem = words[1].text;
  const bool has_arcs = problem == "sp" || problem == "max";
  if (!has_arcs && problem != "edge" && problem != "edges" && problem != "col") {
    file.refuse(*line, fmt::format("this is the DIMACS problem {:?}, and bsp reads sp, max, edge and col", problem));
  }
  const std::size_t vertices = count_in(words[2]);
  EdgeLayout layout{.counts = Counts{Counts::Format::dimacs, {vertices, vertices}, count_in(words[3])},
                    .start = lines.position(),
                    .width = has_arcs ? 4U : 3U,
                    .source = 1,
                    .target = 2,
                    .is_symmetric = !has_arcs};
  while ((line = lines.next()) && !line->starts_with('a') && !line->starts_with('e')) {
  }
  if (line) layout.width = std::clamp<std::size_t>(words_of(*line).size(), 3, 4);
  layout.most_fields = layout.width;
  if (layout.width == 4) layout.weight = 3;
  return layout;
}

EdgeLayout metis_layout(const GraphText& file, const io::TextLayout& given) {
  io::LineCursor lines(file.text, {0, file.text.size()}, given.skipped_lines);
  std::optional<std::string_view> line = lines.next();
  while (line && !has_content(*line)) line = lines.next();
  const std::vector<Field> words = words_of(line.value_or(""));
  const std::string_view code = words.size() > 2 ? words[2].text : "0";
  if (words.size() < 2 || words.size() > 4 || !std::ranges::all_of(words, is_count) || code.size() > 3 ||
      code.find_first_not_of("01") != std::string_view::npos)
    file.refuse(line.value_or(file.text), "METIS starts with the numbers of vertices and edges, and perhaps a format");
  // The digits of the format say whether there are sizes of vertices, weights of vertices and weights of edges.
  const auto has = [&](std::size_t digit) { return digit < code.size() && code[code.size() - 1 - digit] == '1'; };
  const std::size_t vertex_weights = !has(1) ? 0 : words.size() == 4 ? std::max<std::size_t>(count_in(words[3]), 1) : 1;
  const std::size_t vertices = count_in(words[0]);
  return {.counts = Counts{Counts::Format::metis, {vertices, vertices}, 2 * count_in(words[1])},
          .start = lines.position(),
          .source = (has(2) ? 1 : 0) + vertex_weights,
          .weight = has(0) ? std::optional<std::size_t>(1) : std::nullopt,
          .notes = {"read it as METIS"}};
}

}  // namespace bsp::graph
