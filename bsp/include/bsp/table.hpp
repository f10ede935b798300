/// \file
/// Results that people open in other tools: rows with named columns, as text, CSV, Parquet or records.
#pragma once

#include <bsp/detail/table_parts.hpp>
#include <bsp/peer.hpp>

namespace bsp {

/// Text that came from the user, such as the name of a vertex. Unlike a std::string, it is quoted in a `.txt` table
/// if it holds a blank. In all else it is stored as a string.
struct Label {
  /// The text.
  std::string text;
};

/// \cond
template <>
struct Codec<Label> {
  static std::string name() { return "string"; }
  static void encode(Writer& out, const Label& label) { out.write(label.text); }
  static void decode(Reader& in, Label& label) { in.read(label.text); }
};

template <>
struct TextCodec<Label> {
  static void format(std::string& out, const Label& label) { out += label.text; }
  static bool parse(std::string_view text, Label& label) { return TextCodec<std::string>::parse(text, label.text); }
  static std::string expected() { return "text"; }
};
/// \endcond

namespace detail {

/// The part of a TableWriter that does not depend on the types of its columns.
class TableBatch {
 public:
  enum class Cell : std::uint8_t { whole_number, real_number, label, other };

  /// A value that is not one column of text takes tabs in a `.txt` file, as a record does.
  TableBatch(Peer& peer, const TableOutput& output, TableSchema schema, bool has_simple_value);

  [[nodiscard]] bool is_text() const { return style_ != TableStyle::records; }
  [[nodiscard]] std::string& text() { return bytes_; }
  /// Quotes what has been appended to text() from `start` on, if the format needs that, and appends what follows it.
  void end_cell(std::size_t start, Cell cell, bool is_last);
  /// Appends the encoded key or value that `field` holds, and empties it.
  void add_field(Writer& field);
  void end_row();
  void finish();

 private:
  void quote(std::size_t start);
  void send();

  Peer& peer_;
  TableOutput output_;
  TableSchema schema_;
  TableStyle style_;
  std::string bytes_;
  std::size_t disarmed_formulas_ = 0;
};

}  // namespace detail

/// Writes one peer's rows of a table that Job::add_table() has declared. Every peer must make one, with the same types
/// and columns, and call finish(). The rows come in the order of the peers, and from one peer in the order of the
/// calls.
///
/// A key or a value takes one column, or one for each member if it is a pair, a tuple or a struct with `fields()`.
template <class Key, class T>
class TableWriter {
 public:
  /// `columns` has the names for a `.csv` or a `.parquet` file. If the last name stands for several columns, they are
  /// numbered.
  TableWriter(Peer& peer, const TableOutput& output, std::vector<std::string> columns)
      : batch_(peer, output, {detail::stored_name<Key>(), detail::stored_name<T>(), std::move(columns), width()},
               Textual<T>) {}

  /// Appends a row. The call blocks only while too much earlier output is waiting for the master. Throws
  /// std::runtime_error if a text has a tab or a line end that the format cannot hold.
  void add(const Key& key, const T& value) {
    if (batch_.is_text()) {
      std::size_t left = width_;
      const auto row = std::tie(key, value);
      detail::for_each_column(row, [&](const auto& cell) { add_cell(cell, --left == 0); });
    } else {
      field_.write(key);
      batch_.add_field(field_);
      field_.write(value);
      batch_.add_field(field_);
    }
    batch_.end_row();
  }

  /// Sends the last rows to the master.
  void finish() { batch_.finish(); }

 private:
  static std::size_t width() {
    std::size_t count = 0;
    std::pair<Key, T> sample{};
    detail::for_each_column(sample, [&](auto& /*cell*/) { ++count; });
    return count;
  }

  template <class Column>
  void add_cell(const Column& cell, bool is_last) {
    using Cell = detail::TableBatch::Cell;
    constexpr Cell kind = std::is_integral_v<Column>         ? Cell::whole_number
                          : std::is_floating_point_v<Column> ? Cell::real_number
                          : std::same_as<Column, Label>      ? Cell::label
                                                             : Cell::other;
    const std::size_t start = batch_.text().size();
    if constexpr (Textual<Column>) TextCodec<Column>::format(batch_.text(), cell);
    batch_.end_cell(start, kind, is_last);
  }

  detail::TableBatch batch_;
  std::size_t width_ = width();
  Writer field_{Writer::Arrays::copied};
};

}  // namespace bsp
