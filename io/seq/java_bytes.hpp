// Numbers and strings as Java and Hadoop write them: big-endian, and never aligned.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "io/compression/codec.hpp"
#include "io/file.hpp"

namespace bsp::io::seq {

template <class T>
T swapped(T value) {
  if constexpr (sizeof(T) == 8) return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
  if constexpr (sizeof(T) == 4) return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<std::uint32_t>(value)));
  if constexpr (sizeof(T) == 2) return std::bit_cast<T>(__builtin_bswap16(std::bit_cast<std::uint16_t>(value)));
  return value;
}

/// Throws Malformed rather than read past its bytes.
class JavaReader {
 public:
  JavaReader() = default;
  explicit JavaReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }

  std::span<const std::byte> take(std::size_t size) {
    if (size > rest_.size()) throw Malformed("it is cut short");
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  template <class T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return swapped(value);
  }

  /// Reads one T for each of `out`.
  template <class T>
  void read_all(std::span<double> out) {
    const std::byte* stored = take(out.size() * sizeof(T)).data();
    for (std::size_t index = 0; index < out.size(); ++index) {
      T value;
      std::memcpy(&value, stored + index * sizeof(T), sizeof value);
      out[index] = swapped(value);
    }
  }

  /// Hadoop's variable-length integer. Its first byte is the value, or gives the sign and the bytes that follow.
  std::int64_t vlong() {
    const auto first = read<std::int8_t>();
    if (first >= -112) return first;
    const bool negative = first < -120;
    std::uint64_t bits = 0;
    for (const std::byte byte : take((negative ? -120 : -112) - first))
      bits = bits << 8 | std::to_integer<unsigned>(byte);
    return static_cast<std::int64_t>(negative ? ~bits : bits);
  }

  /// Seven bits a byte, the lowest first, as Mahout and .rows store counts.
  std::size_t varint() {
    std::size_t value = 0;
    for (unsigned shift = 0; shift < 42; shift += 7) {
      const std::size_t byte = read<std::uint8_t>();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed("a count is corrupt");
  }

  std::size_t count() { return checked(read<std::int32_t>()); }
  std::size_t vcount() { return checked(vlong()); }
  std::string_view text() { return text_of(take(vcount())); }

  void require_end() const {
    if (!empty()) throw Malformed("a key or value is longer than its class allows");
  }

 private:
  static std::size_t checked(std::int64_t count) {
    if (count < 0 || count > INT32_MAX) throw Malformed("a length is corrupt");
    return static_cast<std::size_t>(count);
  }

  std::span<const std::byte> rest_;
};

inline void put_bytes(std::vector<std::byte>& out, std::span<const std::byte> bytes) {
  out.insert(out.end(), bytes.begin(), bytes.end());
}

template <class T>
void put(std::vector<std::byte>& out, T value) {
  out.resize(out.size() + sizeof value);
  value = swapped(value);
  std::memcpy(&*(out.end() - sizeof value), &value, sizeof value);
}

/// For a count, which is never negative.
inline void put_vlong(std::vector<std::byte>& out, std::size_t count) {
  const int bytes = count < 0x80 ? 0 : static_cast<int>(std::bit_width(count) + 7) / 8;
  put(out, static_cast<std::int8_t>(bytes == 0 ? static_cast<int>(count) : -112 - bytes));
  for (int byte = bytes - 1; byte >= 0; --byte) put(out, static_cast<std::uint8_t>(count >> (8 * byte)));
}

inline void put_varint(std::vector<std::byte>& out, std::size_t count) {
  for (; count >= 0x80; count >>= 7) put(out, static_cast<std::uint8_t>(count | 0x80));
  put(out, static_cast<std::uint8_t>(count));
}

inline void put_text(std::vector<std::byte>& out, std::string_view text) {
  put_vlong(out, text.size());
  put_bytes(out, bytes_of(text));
}

}  // namespace bsp::io::seq
