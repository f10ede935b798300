// The fields of a line of delimited text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace bsp::io::delimited {

struct Field {
  enum class Kind : std::uint8_t { empty, text, number };
  /// How a number is spelt. A `grouped` one, such as 1,234, may have a decimal comma or a thousands separator.
  enum class Mark : std::uint8_t { none, point, comma, grouped };

  /// Without quotes or blanks around it.
  std::string_view text{};
  bool quoted = false;
  Kind kind = Kind::empty;
  Mark mark = Mark::none;
  double value = 0;
};

class FieldCursor {
 public:
  /// With no `decimal`, a point and a comma both serve. With one, the other may group thousands.
  FieldCursor(std::string_view line, char separator, std::optional<char> decimal)
      : rest_(line), separator_(separator), decimal_(decimal) {}

  /// Returns false at the end of the line.
  bool next(Field& field);

 private:
  void skip_padding();
  /// Passes the separator, or notes the end of the line. Returns false if something else comes first.
  bool end_field();
  bool take_plain_number(Field& field);
  void take_text(Field& field);
  void interpret(Field& field) const;

  std::string_view rest_;
  char separator_;
  std::optional<char> decimal_;
  bool ended_ = false;
};

/// Whether `text` is like 1,234 or -12,345,678, with `mark` between the groups.
bool is_grouped(std::string_view text, char mark);

/// False for a comment, and for a line of nothing but blanks and separators.
bool has_fields(std::string_view line);

}  // namespace bsp::io::delimited
