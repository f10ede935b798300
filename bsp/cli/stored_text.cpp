#include "bsp/cli/stored_text.hpp"

#include <map>
#include <vector>

#include <bsp/codec.hpp>
#include <bsp/text.hpp>

namespace bsp::cli {
namespace {

/// Empty for a type that is not understood. Each takes at least one byte, so a forged count cannot make it spin.
using Printer = std::function<void(std::string&, Reader&)>;

void print_hex(std::string& out, std::span<const std::byte> bytes) {
  for (const std::byte byte : bytes) out += fmt::format("{:02x}", std::to_integer<int>(byte));
}

void print_string(std::string& out, Reader& in) {
  constexpr std::string_view special = "\\\t\n\r";
  for (const char letter : Codec<std::string>::view(in)) {
    const std::size_t found = special.find(letter);
    if (found != std::string_view::npos) out += '\\';
    out += found == std::string_view::npos ? letter : "\\tnr"[found];
  }
}

template <class... Numbers>
std::map<std::string, Printer, std::less<>> scalar_printers() {
  return {{"string", print_string}, {Codec<Numbers>::name(), [](std::string& out, Reader& in) {
                                       TextCodec<Numbers>::format(out, in.read<Numbers>());
                                     }}...};
}

bool accept(std::string_view& text, std::string_view token) {
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of("<,>"));
  text.remove_prefix(word.size());
  return word;
}

Printer vector_of(const Printer& item) {
  return [item](std::string& out, Reader& in) {
    for (std::size_t left = in.read_size(); left > 0; --left) {
      item(out, in);
      if (left > 1) out += ' ';
    }
  };
}

Printer tuple_of(const std::vector<Printer>& members, char separator) {
  return [members, separator](std::string& out, Reader& in) {
    for (const Printer& member : members) {
      if (&member != members.data()) out += separator;
      member(out, in);
    }
  };
}

/// Takes one type off the front of `name`.
Printer parse_type(std::string_view& name, char separator, int depth) {
  static const auto scalars =
      scalar_printers<bool, float, double, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                      std::uint16_t, std::uint32_t, std::uint64_t>();
  constexpr int most_depth = 32;
  if (accept(name, "vector<bytes<1>>"))
    return [](std::string& out, Reader& in) { print_hex(out, in.take_bytes(in.read_size())); };
  const std::string_view word = take_word(name);
  if (const auto scalar = scalars.find(word); scalar != scalars.end()) return scalar->second;
  if (depth > most_depth || !accept(name, "<")) return {};
  if (word == "bytes") {
    std::size_t size = 0;
    if (!TextCodec<std::size_t>::parse(take_word(name), size) || size == 0 || !accept(name, ">")) return {};
    return [size](std::string& out, Reader& in) { print_hex(out, in.take_bytes(size)); };
  }
  std::vector<Printer> members;
  do {
    members.push_back(parse_type(name, word == "vector" ? ',' : separator, depth + 1));
    if (!members.back()) return {};
  } while (accept(name, ","));
  if (!accept(name, ">")) return {};
  if (word == "vector" && members.size() == 1) return vector_of(members.front());
  return word == "tuple" ? tuple_of(members, separator) : Printer();
}

}  // namespace

StoredText::StoredText(std::string_view type_name) : print_(parse_type(type_name, '\t', 0)) {
  if (!print_ || !type_name.empty()) {
    print_ = [](std::string& out, Reader& in) { print_hex(out, in.take_bytes(in.remaining())); };
  }
}

void StoredText::append(std::string& out, std::span<const std::byte> bytes) const {
  Reader reader(bytes);
  print_(out, reader);
  if (reader.remaining() != 0) Reader::fail();
}

}  // namespace bsp::cli
