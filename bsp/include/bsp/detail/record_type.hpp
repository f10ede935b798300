// What the byte-level runtime needs to know about the types of a record.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <bsp/keys.hpp>
#include <bsp/text.hpp>

namespace bsp::detail {

/// Calls `visit` on each text column of a value: none for Nothing, and one for each member of a composite.
template <class T, class Visit>
void for_each_column(T& value, Visit&& visit) {
  using Bare = std::remove_const_t<T>;
  if constexpr (Composite<Bare> && !Textual<Bare>) {
    for_each_field(value, [&](auto& field) { for_each_column(field, visit); });
  } else if constexpr (!std::same_as<Bare, Nothing>) {
    visit(value);
  }
}

/// Cuts a line into columns. The last one takes the rest of the line.
class ColumnSplitter {
 public:
  ColumnSplitter(std::string_view line, char separator, std::size_t columns)
      : rest_(line), separator_(separator), columns_(columns) {}

  /// Throws TextError if the line has run out.
  std::string_view next();
  [[noreturn]] void reject(std::string_view text, std::string_view expected) const;

 private:
  std::string_view rest_;
  char separator_;
  std::size_t columns_;
  std::size_t taken_ = 0;
};

/// A line does not hold the columns of its record. The runtime adds the file and the line's number.
struct TextError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Key, class T>
void parse_record(std::string_view line, char separator, Key& key, T& value) {
  auto record = std::tie(key, value);
  std::size_t count = 0;
  for_each_column(record, [&](auto& /*column*/) { ++count; });
  ColumnSplitter columns(line, separator, count);
  for_each_column(record, [&]<class Column>(Column& column) {
    if constexpr (Textual<Column>) {
      const std::string_view text = columns.next();
      if (!TextCodec<Column>::parse(text, column)) columns.reject(text, TextCodec<Column>::expected());
    }
  });
}

/// Throws if the column that starts at `start` of `line` would not read back as it was.
void check_column(std::string_view line, std::size_t start, bool last);

/// Decodes a key or a value for printing. A string is only viewed.
template <class T>
auto unpack_to_print(std::span<const std::byte> bytes) {
  if constexpr (std::same_as<T, std::string>) {
    Reader reader(bytes);
    return Codec<T>::view(reader);
  } else {
    return unpack<T>(bytes);
  }
}

template <class Key, class T>
void format_record(std::string& line, std::span<const std::byte> key, std::span<const std::byte> value) {
  std::pair record{unpack_to_print<Key>(key), unpack_to_print<T>(value)};
  std::size_t left = 0;
  for_each_column(record, [&](auto& /*column*/) { ++left; });
  for_each_column(record, [&]<class Column>(Column& column) {
    const std::size_t start = line.size();
    if constexpr (std::same_as<Column, std::string_view>) {
      line += column;
    } else if constexpr (Textual<Column>) {
      TextCodec<Column>::format(line, column);
    }
    check_column(line, start, --left == 0);
    if (left != 0) line += '\t';
  });
}

template <class Key>
bool key_less(std::span<const std::byte> left, std::span<const std::byte> right) {
  if constexpr (std::same_as<Key, std::string>) {
    Reader first(left);
    Reader second(right);
    return Codec<Key>::view(first) < Codec<Key>::view(second);
  } else if constexpr (requires(const Key& key) { key < key; }) {
    return key_before(unpack<Key>(left), unpack<Key>(right));
  } else {
    return false;  // Output has refused the type already, with a shorter error.
  }
}

using KeyLess = bool (*)(std::span<const std::byte>, std::span<const std::byte>);
using RecordFormatter = void (*)(std::string&, std::span<const std::byte>, std::span<const std::byte>);

struct RecordType {
  template <class Key, class T>
  static RecordType of() {
    RecordType type{stored_name<Key>(), stored_name<T>(), true};
    std::pair<Key, T> sample{};
    for_each_column(sample, [&]<class Column>(Column&) { type.textual = type.textual && Textual<Column>; });
    return type;
  }

  std::string key;
  std::string value;
  bool textual = false;
};

/// The record that an input is at: a line to parse, or an encoded key and value.
struct RawRecord {
  std::optional<std::string_view> line;
  char separator = '\t';
  std::span<const std::byte> key;
  std::span<const std::byte> value;
};

}  // namespace bsp::detail
