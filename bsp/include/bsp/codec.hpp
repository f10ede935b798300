/// \file
/// How values become bytes, for messages, shared values and records.
///
/// Built in: numbers, enums, plain structs, std::string, std::vector, std::map, std::optional, std::pair, std::tuple
/// and bsp::Array. A struct that holds any of the others lists its members:
///
///     struct Page {
///       std::string title;
///       std::vector<int> links;
///       auto fields() { return std::tie(title, links); }
///     };
///
/// Any other type specialises bsp::Codec with `encode` and `decode`, and with `name` if it is stored in files.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <bsp/stream.hpp>

namespace bsp {

/// A key or a value that is not there. It takes no bytes in a message and no column in a text file.
struct Nothing {
  /// All values of this type are equal.
  friend constexpr auto operator<=>(Nothing, Nothing) = default;
};

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept HasFields = requires(T& value) { value.fields(); };

template <class T>
concept Composite = HasFields<T> || is_a<T, std::pair> || is_a<T, std::tuple>;

}  // namespace detail

/// A type that is encoded by copying its bytes: a number, an enum, or a struct of those without `fields()`. Pointers
/// and views are left out, because they mean nothing in another process.
template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::ranges::enable_borrowed_range<T> &&
                !detail::Composite<T> && !detail::is_a<T, std::optional> && !std::same_as<T, Nothing>;

namespace detail {

/// Its bytes are exactly its value and it has no codec of its own, so that many can be copied at once.
template <class T>
concept Packed = Plain<T> && Codec<T>::bytewise && !std::same_as<T, bool> &&
                 (std::is_arithmetic_v<T> || std::has_unique_object_representations_v<T>);

/// Calls `visit` on each member of a pair, a tuple or a struct with `fields()`.
template <class T, class Visit>
void for_each_field(T& value, Visit&& visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  if constexpr (HasFields<std::remove_const_t<T>>) {
    // One non-const `fields()` serves both directions; encoding only reads through it.
    std::apply([&](auto&&... fields) { each(fields...); }, const_cast<std::remove_const_t<T>&>(value).fields());
  } else {
    std::apply(each, value);
  }
}

/// A std::array declares == whatever its items are, and fails to compile only when that is used.
template <class T>
inline constexpr bool has_equality = std::equality_comparable<T>;
template <class T, std::size_t size>
inline constexpr bool has_equality<std::array<T, size>> = has_equality<T>;

/// Returns the one value that stands for all that equal `value` as keys: +0.0 for -0.0, and one NaN for every NaN.
template <Plain T>
T as_key(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return std::numeric_limits<T>::quiet_NaN();
    return value == 0 ? T{0} : value;
  } else if constexpr (!std::has_unique_object_representations_v<T>) {
    // The members of a plain struct cannot be listed. So wherever its bytes end as those of -0.0 do, the sign is
    // cleared, unless the struct's own == shows that the bytes meant something else.
    for (std::size_t at = 3; at < sizeof(T); ++at) {
      const auto* bytes = reinterpret_cast<const unsigned char*>(&value);
      if (bytes[at] != 0x80 || bytes[at - 1] != 0 || bytes[at - 2] != 0 || bytes[at - 3] != 0) continue;
      T cleared = value;
      reinterpret_cast<unsigned char*>(&cleared)[at] = 0;
      if constexpr (has_equality<T>) {
        if (!(cleared == value)) continue;
      }
      std::memcpy(static_cast<void*>(&value), &cleared, sizeof(T));
    }
  }
  return value;
}

/// The name under which a .rows file records the type.
template <class T>
std::string stored_name() {
  if constexpr (requires { Codec<T>::name(); }) {
    return std::string(Codec<T>::name());
  } else {
    return "custom";
  }
}

template <class T>
Packet pack(const T& value) {
  Writer writer;
  writer.write(value);
  return writer.take();
}

/// Encodes a value as one run of bytes, with no attachments.
template <class T>
Bytes flatten(const T& value) {
  Writer writer(Writer::Arrays::copied);
  writer.write(value);
  return writer.take().body;
}

/// Decodes a value that takes up all that `reader` has left.
template <class T>
T read_whole(Reader& reader) {
  T value = reader.read<T>();
  if (reader.remaining() != 0) Reader::fail();
  return value;
}

/// Decodes a value that takes up all of `source`.
template <class T, class Source>
T unpack(const Source& source) {
  Reader reader(source);
  return read_whole<T>(reader);
}

template <class T>
void reserve_in_huge_pages(std::vector<T>& values, std::size_t count) {
  values.reserve(count);
  if (count * sizeof(T) >= std::size_t{2} << 20) prepare_to_fill(values.data(), count * sizeof(T));
}

/// Appends the values whose bytes these are. They may not be aligned, so they pass through a buffer in the nearest
/// cache. Growing the vector first would clear its memory, which costs more.
template <class T>
void append_entries(std::vector<T>& values, std::span<const std::byte> bytes) {
  std::array<T, std::max<std::size_t>(1, 1024 / sizeof(T))> aligned;
  while (bytes.size() >= sizeof(T)) {
    const std::size_t count = std::min(aligned.size(), bytes.size() / sizeof(T));
    std::memcpy(static_cast<void*>(aligned.data()), bytes.data(), count * sizeof(T));
    values.insert(values.end(), aligned.data(), aligned.data() + count);
    bytes = bytes.subspan(count * sizeof(T));
  }
}

}  // namespace detail

/// \cond
template <>
struct Codec<Nothing> {
  static std::string name() { return "nothing"; }
  static void encode(Writer& /*out*/, Nothing /*value*/) {}
  static void decode(Reader& /*in*/, Nothing& /*value*/) {}
};

template <Plain T>
struct Codec<T> {
  static constexpr bool bytewise = true;

  static std::string name() {
    if (std::same_as<T, bool>) return "bool";
    if (!std::is_arithmetic_v<T>) return "bytes<" + std::to_string(sizeof(T)) + ">";
    const char* integer = std::is_signed_v<T> ? "i" : "u";
    return (std::is_floating_point_v<T> ? "f" : integer) + std::to_string(8 * sizeof(T));
  }
  static void encode(Writer& out, T value) {
    if constexpr (!std::has_unique_object_representations_v<T>) {
      if (out.writes_keys()) [[unlikely]]
        return write(out, detail::as_key(value));
    }
    write(out, value);
  }
  static void write(Writer& out, T value) {
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(&value);  // Equal values then give equal files.
#endif
    out.write_bytes(&value, sizeof value);
  }
  static void decode(Reader& in, T& value) {
    if constexpr (std::same_as<T, bool>) {
      value = in.read<std::uint8_t>() != 0;
    } else {
      in.read_bytes(&value, sizeof value);
    }
  }
};

template <>
struct Codec<std::string> {
  static std::string name() { return "string"; }
  static void encode(Writer& out, std::string_view value) {
    out.write_size(value.size());
    out.write_bytes(value.data(), value.size());
  }
  static std::string_view view(Reader& in) {
    const auto bytes = in.take_bytes(in.read_size());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  static void decode(Reader& in, std::string& value) { value = view(in); }
};

template <detail::Composite T>
struct Codec<T> {
  static std::string name() {
    std::string names;
    T sample{};
    detail::for_each_field(
        sample, [&]<class Field>(const Field&) { names += (names.empty() ? "" : ",") + detail::stored_name<Field>(); });
    return "tuple<" + names + ">";
  }
  static void encode(Writer& out, const T& value) {
    detail::for_each_field(value, [&](const auto& field) { out.write(field); });
  }
  static void decode(Reader& in, T& value) {
    detail::for_each_field(value, [&](auto& field) { in.read(field); });
  }
};

// Containers ask only that a codec be declared for their items, so that a struct can hold a vector of itself.
template <class T>
  requires detail::Composite<T> || Encodable<T>
struct Codec<std::vector<T>> {
  static std::string name() { return "vector<" + detail::stored_name<T>() + ">"; }
  static void encode(Writer& out, const std::vector<T>& values) { encode_items(out, values); }
  static void encode_items(Writer& out, const auto& values) {
    out.write_size(values.size());
    if constexpr (detail::Packed<T>) {
      if (!std::is_floating_point_v<T> || !out.writes_keys())
        return out.write_bytes(values.data(), values.size() * sizeof(T));
    }
    for (const T& value : values) out.write(value);
  }
  static void decode(Reader& in, std::vector<T>& values) { decode_items(in, in.read_size(), values); }
  static void decode_items(Reader& in, std::size_t count, std::vector<T>& values) {
    values.clear();
    if constexpr (detail::Packed<T>) {
      const auto items = in.take_bytes(count, sizeof(T));
      detail::reserve_in_huge_pages(values, count);
      detail::append_entries(values, items);
    } else {
      while (values.size() < count) values.push_back(in.read<T>());
    }
  }
};

template <Encodable Key, Encodable Value, class Less>
struct Codec<std::map<Key, Value, Less>> {
  static std::string name() { return detail::stored_name<std::vector<std::pair<Key, Value>>>(); }
  static void encode(Writer& out, const std::map<Key, Value, Less>& entries) {
    out.write_size(entries.size());
    for (const auto& [key, value] : entries) {
      out.write(key);
      out.write(value);
    }
  }
  static void decode(Reader& in, std::map<Key, Value, Less>& entries) {
    entries.clear();
    for (std::size_t left = in.read_size(); left > 0; --left) entries.insert(in.read<std::pair<Key, Value>>());
  }
};

template <Encodable T>
struct Codec<std::optional<T>> {
  static std::string name() { return detail::stored_name<std::vector<T>>(); }
  static void encode(Writer& out, const std::optional<T>& value) {
    out.write(value.has_value());
    if (value) out.write(*value);
  }
  static void decode(Reader& in, std::optional<T>& value) {
    value.reset();
    if (in.read<bool>()) value = in.read<T>();
  }
};

/// In a file an array is stored as a vector. In a message a large one is attached, behind a count that no vector has.
template <class T>
struct Codec<Array<T>> {
  static constexpr std::size_t attached = SIZE_MAX;

  static std::string name() { return detail::stored_name<std::vector<T>>(); }
  static void encode(Writer& out, const Array<T>& values) {
    if (out.attaches(values.size() * sizeof(T))) {
      out.write_size(attached);
      out.attach(detail::as_bytes(values));
    } else {
      Codec<std::vector<T>>::encode_items(out, std::span<const T>(values));
    }
  }
  static void decode(Reader& in, Array<T>& values) {
    if (const std::size_t count = in.read_size(); count != attached) {
      std::vector<T> items;
      Codec<std::vector<T>>::decode_items(in, count, items);
      values = std::move(items);
      return;
    }
    const detail::Bytes& bytes = in.take_attachment();
    values = {bytes.storage(), {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}};
  }
};
/// \endcond

}  // namespace bsp
