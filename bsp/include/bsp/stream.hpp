// The byte streams that a Codec writes to and reads from.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <bsp/array.hpp>

namespace bsp {

class Reader;
class Writer;

/// See bsp/codec.hpp.
template <class T>
struct Codec {};

/// A type that can be a message, a shared value, a key or a record's value.
template <class T>
concept Encodable = std::default_initializable<T> && requires(Writer& writer, Reader& reader, T& value) {
  Codec<T>::encode(writer, std::as_const(value));
  Codec<T>::decode(reader, value);
};

namespace detail {

/// Fails once for each type, with one short error.
template <class T>
constexpr bool require_codec() {
  constexpr bool has_codec = Encodable<T>;
  static_assert(has_codec, "bsp: this type has no bsp::Codec; give it a fields() member (see bsp/codec.hpp)");
  return true;
}

/// Encoded values. Large arrays ride beside the body, uncopied.
struct Packet {
  Bytes body;
  std::vector<Bytes> attachments;

  [[nodiscard]] std::size_t weight() const;
};

}  // namespace detail

class Writer {
 public:
  /// Internal, as is all that takes it.
  enum class Arrays : std::uint8_t { attached, copied };

  Writer() = default;
  explicit Writer(Arrays arrays) : arrays_(arrays) {}

  /// Internal. Returns a writer that gives equal keys equal bytes, so that they can be hashed.
  static Writer for_keys() {
    Writer writer(Arrays::copied);
    writer.writes_keys_ = true;
    return writer;
  }
  [[nodiscard]] bool writes_keys() const { return writes_keys_; }

  template <class T>
  void write(const T& value) {
    static_assert(detail::require_codec<T>());
    if constexpr (Encodable<T>) Codec<T>::encode(*this, value);
  }

  void write_bytes(const void* data, std::size_t size) {
    if (size == 0) return;
    if (buffer_.size() - size_ < size) [[unlikely]]
      grow(size);
    std::memcpy(buffer_.data() + size_, data, size);
    size_ += size;
  }

  /// A count or length, in as few bytes as it needs.
  void write_size(std::size_t size) {
    for (; size >= 0x80; size >>= 7) write_byte(static_cast<std::uint8_t>(size | 0x80));
    write_byte(static_cast<std::uint8_t>(size));
  }

  /// Whether an array of this size is attached to the stream, and not copied into it.
  [[nodiscard]] bool attaches(std::size_t bytes) const { return arrays_ == Arrays::attached && bytes >= 4096; }
  void attach(detail::Bytes bytes);

  /// Internal. All bytes so far, the attached ones too.
  [[nodiscard]] std::size_t weight() const { return size_ + attached_bytes_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {buffer_.data(), size_}; }
  /// Empties the writer and keeps its memory.
  void clear();
  /// Empties the writer and hands over its contents.
  detail::Packet take();

 private:
  void write_byte(std::uint8_t byte) { write_bytes(&byte, 1); }
  void grow(std::size_t more);

  Buffer<std::byte> buffer_;
  std::size_t size_ = 0;
  std::size_t attached_bytes_ = 0;
  std::size_t next_capacity_ = 256;
  std::vector<detail::Bytes> attachments_;
  Arrays arrays_ = Arrays::attached;
  bool writes_keys_ = false;
};

/// Throws DecodeError rather than read past its bytes. What it reads from must outlive it.
class Reader {
 public:
  struct DecodeError : std::runtime_error {
    DecodeError() : std::runtime_error("the bytes do not hold a value of the expected type") {}
  };

  Reader() = default;
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}
  explicit Reader(const detail::Packet& packet) : rest_(packet.body), attachments_(packet.attachments) {}

  template <class T>
  void read(T& value) {
    static_assert(detail::require_codec<T>());
    if constexpr (Encodable<T>) Codec<T>::decode(*this, value);
  }

  template <class T>
  T read() {
    T value{};
    read(value);
    return value;
  }

  /// A view of the next `count` items of `item_bytes` each.
  std::span<const std::byte> take_bytes(std::size_t count, std::size_t item_bytes = 1) {
    if (count > rest_.size() / item_bytes) [[unlikely]]
      fail();
    const auto taken = rest_.first(count * item_bytes);
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  void read_bytes(void* data, std::size_t size) {
    if (size != 0) std::memcpy(data, take_bytes(size).data(), size);
  }

  std::size_t read_size() {
    std::size_t size = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = std::to_integer<std::size_t>(take_bytes(1).front());
      size |= (byte & 0x7f) << shift;
      if (byte < 0x80) return size;
    }
    fail();
  }

  const detail::Bytes& take_attachment();
  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }
  [[noreturn]] static void fail();

 private:
  std::span<const std::byte> rest_;
  std::span<const detail::Bytes> attachments_;
};

}  // namespace bsp
