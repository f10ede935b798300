#include <bsp/io/fields.hpp>
#include <bsp/table.hpp>

#include "bsp/console.hpp"

namespace bsp::detail {
namespace {

/// A spreadsheet would evaluate such a cell, even in quotes.
bool looks_like_formula(std::string_view text) {
  if (text.find_first_of("=+-@\t\r") != 0) return false;
  return !std::ranges::all_of(io::delimited::split_fields(text, {' ', '.'}), [&](const io::delimited::Field& field) {
    return field.kind == io::delimited::Field::Kind::number && text.find('#') == std::string_view::npos;
  });
}

/// Gives the last name a number for each column that it stands for.
void name_every_column(std::vector<std::string>& names, std::size_t width) {
  if (names.size() >= width) return names.resize(width);
  const std::string stem = names.empty() ? "c" : names.back();
  if (!names.empty()) names.pop_back();
  for (int number = 1; names.size() < width; ++number) names.push_back(fmt::format("{}{}", stem, number));
}

}  // namespace

TableBatch::TableBatch(Peer& peer, const TableOutput& output, TableSchema schema, bool has_simple_value)
    : peer_(peer),
      output_(output),
      schema_(std::move(schema)),
      style_(peer.shared(Value<TableStyle>(style_name_of(output)))) {
  if (style_ == TableStyle::blanks && !has_simple_value) style_ = TableStyle::tabs;
  name_every_column(schema_.columns, schema_.width);
  if (style_ != TableStyle::commas || peer.index() != 0) return;
  for (const std::string& name : schema_.columns) {
    const std::size_t start = bytes_.size();
    bytes_ += name;
    end_cell(start, Cell::label, &name == &schema_.columns.back());
  }
}

void TableBatch::end_cell(std::size_t start, Cell cell, bool is_last) {
  const std::string_view text = std::string_view(bytes_).substr(start);
  if (cell == Cell::real_number) {
    // As LDBC Graphalytics and Java spell it.
    if (style_ == TableStyle::blanks && text.ends_with("inf")) bytes_.replace(bytes_.size() - 3, 3, "Infinity");
  } else if (cell != Cell::whole_number && style_ == TableStyle::commas) {
    const bool needs_quotes = text.empty() || text.find_first_of(",\"\r\n") != std::string_view::npos ||
                              text.front() == '#' || trimmed(text).size() != text.size();
    if (looks_like_formula(text)) {
      bytes_.insert(start, 1, '\'');
      ++disarmed_formulas_;
    }
    if (needs_quotes) quote(start);
  } else if (cell != Cell::whole_number) {
    check_column(bytes_, start, is_last || style_ == TableStyle::blanks);
    if (cell == Cell::label && style_ == TableStyle::blanks &&
        (text.empty() || text.front() == '"' || text.find_first_of(" \t") != std::string_view::npos))
      quote(start);
  }
  constexpr std::string_view separators = " \t,";  // In the order of TableStyle.
  bytes_ += is_last ? '\n' : separators[static_cast<std::size_t>(style_)];
}

void TableBatch::quote(std::size_t start) {
  const std::string text = bytes_.substr(start);
  bytes_.resize(start);
  bytes_ += '"';
  for (const char letter : text) bytes_.append(letter == '"' ? 2 : 1, letter);
  bytes_ += '"';
}

void TableBatch::add_field(Writer& field) {
  const std::uint64_t size = field.bytes().size();
  bytes_.append(reinterpret_cast<const char*>(&size), sizeof size);
  if (size != 0) bytes_.append(reinterpret_cast<const char*>(field.bytes().data()), size);
  field.clear();
}

void TableBatch::end_row() {
  constexpr std::size_t batch_bytes = std::size_t{128} << 10;
  if (bytes_.size() >= batch_bytes) send();
}

void TableBatch::finish() {
  send();
  if (disarmed_formulas_ == 0) return;
  console::err(
      fmt::format("warning: cells that start like a formula, {} in all, have a ' in front for the sake of "
                  "spreadsheets; any other format keeps them as they are\n",
                  disarmed_formulas_));
}

void TableBatch::send() {
  peer_.write(batches_of(output_), schema_, bytes_);
  bytes_.clear();
}

}  // namespace bsp::detail
