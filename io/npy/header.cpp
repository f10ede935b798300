#include "io/npy/header.hpp"

#include <fmt/ranges.h>

#include <array>
#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include <bsp/io/error.hpp>

#include "io/file.hpp"

namespace bsp::io::npy {
namespace {

constexpr std::size_t most_header_bytes = std::size_t{1} << 20;
constexpr std::size_t length_offset = magic.size() + 2;

/// NumPy's codes, in the order of ElementType. NumPy has no bfloat16 of its own, and saves that of the ml_dtypes
/// package as two raw bytes.
constexpr std::array<std::string_view, 12> codes{"f8", "f4", "f2", "V2", "i1", "i2",
                                                 "i4", "i8", "u1", "u2", "u4", "u8"};

/// Reads the Python dictionary literal that a header holds.
class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, const std::filesystem::path& file) : rest_(text), file_(&file) {}

  void parse(Header& header) {
    std::set<std::string> seen;
    expect("{");
    while (!accept("}")) {
      const std::string key = quoted();
      expect(":");
      parse_value(key, header);
      seen.insert(key);
      accept(",");
    }
    if (seen.size() != 3) refuse("it must give descr, fortran_order and shape");
  }

 private:
  void parse_value(const std::string& key, Header& header) {
    if (key == "descr") {
      if (accept("[")) throw InputError(*file_, "holds a structured array, not a matrix of numbers");
      header.dtype = quoted();
    } else if (key == "fortran_order") {
      header.fortran_order = accept("True");
      if (!header.fortran_order) expect("False");
    } else if (key == "shape") {
      header.dimensions = tuple();
    } else {
      refuse("it has an unknown key");
    }
  }

  std::vector<std::size_t> tuple() {
    std::vector<std::size_t> numbers;
    expect("(");
    while (!accept(")")) {
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), numbers.emplace_back());
      if (error != std::errc{}) refuse("a dimension is not a 64-bit count");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2 marked long integers.
      accept(",");
    }
    return numbers;
  }

  std::string quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) refuse("a string does not end");
    return std::string(std::exchange(rest_, rest_.substr(end + 1)).substr(0, end));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(fmt::format("expected {}", token));
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(*file_, "has a corrupt .npy header: " + cause);
  }

  std::string_view rest_;
  const std::filesystem::path* file_;
};

}  // namespace

std::string_view code_of(std::string_view dtype) {
  return dtype.substr(std::min(dtype.find_first_not_of("<>|="), dtype.size()));
}

std::optional<ElementType> element_type_for(std::string_view dtype) {
  if (code_of(dtype) == "b1") return ElementType::u8;
  const auto* known = std::ranges::find(codes, code_of(dtype));
  return known == codes.end() ? std::nullopt : std::optional(static_cast<ElementType>(known - codes.begin()));
}

std::string dtype_for(ElementType type) {
  return fmt::format("{}{}", size_of(type) == 1 ? '|' : '<', codes.at(static_cast<std::size_t>(type)));
}

Header read_header(const std::function<std::string_view(std::size_t)>& start, const std::filesystem::path& file) {
  std::string_view text;
  const auto require = [&](std::size_t size) {
    text = start(size);
    if (text.size() < size) throw InputError(file, "is cut short inside its .npy header");
  };
  require(length_offset);
  if (!text.starts_with(magic)) throw InputError(file, "does not start like a .npy file");
  Header header;
  header.major_version = static_cast<unsigned char>(text[magic.size()]);
  if (header.major_version < 1 || header.major_version > 3) {
    throw InputError(file, fmt::format("has .npy version {}, and versions 1 to 3 are known", header.major_version));
  }
  const std::size_t length_bytes = header.major_version == 1 ? 2 : 4;
  require(length_offset + length_bytes);
  std::size_t length = 0;
  std::memcpy(&length, &text[length_offset], length_bytes);
  if (length > most_header_bytes) throw InputError(file, "has a .npy header past the limit of 1 MiB");
  header.data_offset = length_offset + length_bytes + length;
  require(header.data_offset);
  DictionaryParser(text.substr(length_offset + length_bytes, length), file).parse(header);
  return header;
}

std::vector<std::byte> encode_header(std::span<const std::size_t> dimensions, std::string_view dtype) {
  constexpr std::size_t total_bytes = 128;
  constexpr std::size_t length = total_bytes - length_offset - 2;
  const std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", dtype,
                                             fmt::join(dimensions, ", "), dimensions.size() == 1 ? "," : "");
  const std::string prefix = std::string(magic) + std::string{1, 0, static_cast<char>(length), 0};
  const std::string text = prefix + dictionary + std::string(length - 1 - dictionary.size(), ' ') + '\n';
  const auto bytes = bytes_of(text);
  return {bytes.begin(), bytes.end()};
}

}  // namespace bsp::io::npy
