#pragma once

#include <cstdint>
#include <string_view>

namespace bsp::detail {

/// FNV-1a, which is short enough to run at compile time.
constexpr std::uint64_t hash_name(std::string_view text, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

/// The compiler's spelling of T. All processes of a job run one binary, so they agree on it.
template <class T>
constexpr auto type_name() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::size_t start = signature.find("T = ") + 4;
  return signature.substr(start, signature.size() - 1 - start);
}

/// What identifies a channel, a value, an input or an output across processes: its name and its type.
struct Tag {
  template <class Handle>
  static constexpr Tag of(std::string_view name) {
    return {name, type_name<Handle>(), hash_name(name), hash_name(type_name<Handle>(), hash_name(name))};
  }

  std::string_view name;
  std::string_view type;
  std::uint64_t name_hash = 0;
  /// Of the name and the type together.
  std::uint64_t hash = 0;
};

}  // namespace bsp::detail
