// The fast way through lines of bare numbers, which nearly all large files have.
#pragma once

#include <bit>
#include <charconv>
#include <cstring>

#include <bsp/graph/input.hpp>

namespace bsp::graph {

/// Reads lines of two ids and perhaps a weight, with one separator between them and nothing else. It knows no errors,
/// since it leaves every other line to the full parser.
class PlainLines {
 public:
  struct Edge {
    VertexId source = 0;
    VertexId target = 0;
    double weight = 1;
  };

  PlainLines(std::string_view text, char separator, bool has_weights, const EdgeRules& rules)
      : text_(text), separator_(separator), has_weights_(has_weights), rules_(&rules) {}

  /// Reads the line at `position` and moves on to the next, or returns false and stays.
  bool take(std::size_t& position, Edge& edge) const {
    if (text_.size() - position < longest_line) return false;
    const char* at = text_.data() + position;
    if (!take_number(at, edge.source) || !take_separator(at) || !take_number(at, edge.target)) return false;
    if (has_weights_ && (!take_separator(at) || !take_weight(at, edge.weight))) return false;
    if (*at != '\n' && *at != '\r') return false;
    position = static_cast<std::size_t>(at - text_.data()) + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
    return true;
  }

 private:
  static constexpr std::size_t longest_weight = 40;
  /// The functions below look this far without asking where the text ends.
  static constexpr std::size_t longest_line = 128;

  bool take_separator(const char*& at) const { return *at++ == separator_; }

  /// Takes up to 19 digits with no zero in front, and the first seven of them at once.
  [[gnu::always_inline]] static bool take_number(const char*& at, std::uint64_t& number) {
    constexpr std::uint64_t each_byte = 0x0101010101010101;
    std::uint64_t digits = 0;
    std::memcpy(&digits, at, sizeof digits);
    static_assert(std::endian::native == std::endian::little);
    digits ^= '0' * each_byte;
    // Adding 0x76 sets the top bit of a byte above 9. A carry can spoil only the bytes after such a one.
    const std::uint64_t others = ((digits + 0x76 * each_byte) | digits) & 0x80 * each_byte;
    int size = std::countr_zero(others | std::uint64_t{1} << 63) / 8;
    if (size == 0 || (size > 1 && *at == '0')) return false;
    // Neighbouring digits are joined into pairs, then fours, then all eight.
    digits <<= 64 - 8 * size;
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    number = (digits * 10000 + (digits >> 32)) & 0xffffffff;
    for (; others == 0 && size < 19 && at[size] >= '0' && at[size] <= '9'; ++size)
      number = 10 * number + (at[size] - '0');
    at += size;
    return true;
  }

  bool take_weight(const char*& at, double& weight) const {
    const char* const start = at;
    if (std::uint64_t whole = 0; take_number(at, whole) && (*at == '\n' || *at == '\r')) {
      if (rules_->weighted) weight = static_cast<double>(whole);
    } else if (rules_->weighted) {
      const auto [end, error] = std::from_chars(start, start + longest_weight, weight);
      if (error != std::errc{}) return false;
      at = end;
    } else {
      for (at = start; at < start + longest_weight && *at >= '-' && *at <= '9';) ++at;
      return at != start;
    }
    return !rules_->weighted || rules_->allows(weight);
  }

  std::string_view text_;
  char separator_;
  bool has_weights_;
  const EdgeRules* rules_;
};

}  // namespace bsp::graph
