/// \file
/// The byte streams that a Codec writes to and reads from.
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

/// Says how a T becomes bytes. A decoded value must own its data, and must not point into the reader's bytes.
///
/// bsp/codec.hpp lists the types that have a codec already. For any other, specialise it:
///
///     static void encode(bsp::Writer& out, const T& value);
///     static void decode(bsp::Reader& in, T& value);  // `value` has just been default-constructed.
///     static std::string name();                      // Only needed to store a T in a .rows file.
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

/// Gives a Writer its large buffers, in memory from which they can be sent without another copy.
class LargeBuffers {
 public:
  virtual Buffer<std::byte> allocate(std::size_t size) = 0;

 protected:
  ~LargeBuffers() = default;
};

}  // namespace detail

/// A growing buffer that values are encoded into. Only one thread at a time may use it.
class Writer {
 public:
  /// Internal, as is all that takes it.
  enum class Arrays : std::uint8_t { attached, copied };

  /// Makes an empty writer.
  Writer() = default;
  /// Internal.
  explicit Writer(Arrays arrays) : arrays_(arrays) {}
  /// Internal. `large_buffers` must outlive every write.
  explicit Writer(detail::LargeBuffers& large_buffers) : large_buffers_(&large_buffers) {}

  /// Internal. Returns a writer that gives equal keys equal bytes, so that they can be hashed.
  static Writer for_keys() {
    Writer writer(Arrays::copied);
    writer.writes_keys_ = true;
    return writer;
  }
  /// Internal.
  [[nodiscard]] bool writes_keys() const { return writes_keys_; }

  /// Appends `value`, as its Codec encodes it.
  template <class T>
  void write(const T& value) {
    static_assert(detail::require_codec<T>());
    if constexpr (Encodable<T>) Codec<T>::encode(*this, value);
  }

  /// Appends `size` bytes as they are.
  void write_bytes(const void* data, std::size_t size) {
    if (size == 0) return;
    if (buffer_.size() - size_ < size) [[unlikely]]
      grow(size);
    std::memcpy(buffer_.data() + size_, data, size);
    size_ += size;
  }

  /// Appends a count or a length, in as few bytes as it needs. Reader::read_size() reads it back.
  void write_size(std::size_t size) {
    for (; size >= 0x80; size >>= 7) write_byte(static_cast<std::uint8_t>(size | 0x80));
    write_byte(static_cast<std::uint8_t>(size));
  }

  /// Internal. Returns true if an array of this size travels beside the stream, and is not copied into it.
  [[nodiscard]] bool attaches(std::size_t bytes) const { return arrays_ == Arrays::attached && bytes >= 4096; }
  /// Internal.
  void attach(detail::Bytes bytes);

  /// Internal. Returns the number of bytes so far, the attached ones included.
  [[nodiscard]] std::size_t weight() const { return size_ + attached_bytes_; }
  /// Returns what has been written, without any large Array. The span lasts until the next call that changes the
  /// writer.
  [[nodiscard]] std::span<const std::byte> bytes() const { return {buffer_.data(), size_}; }
  /// Empties the writer, and keeps its memory for the next value.
  void clear();
  /// Internal. Empties the writer and hands over its contents.
  detail::Packet take();

 private:
  void write_byte(std::uint8_t byte) { write_bytes(&byte, 1); }
  void grow(std::size_t more);

  Buffer<std::byte> buffer_;
  std::size_t size_ = 0;
  std::size_t attached_bytes_ = 0;
  std::size_t next_capacity_ = 256;
  std::vector<detail::Bytes> attachments_;
  detail::LargeBuffers* large_buffers_ = nullptr;
  Arrays arrays_ = Arrays::attached;
  bool writes_keys_ = false;
};

/// Decodes what a Writer has written. The bytes must outlive it. Every call throws DecodeError rather than read past
/// their end.
class Reader {
 public:
  /// Is thrown when the bytes do not hold a value of the expected type.
  struct DecodeError : std::runtime_error {
    DecodeError() : std::runtime_error("the bytes do not hold a value of the expected type") {}
  };

  /// Makes a reader of no bytes.
  Reader() = default;
  /// Makes a reader that stands at the first of `bytes`.
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}
  /// Internal.
  explicit Reader(const detail::Packet& packet) : rest_(packet.body), attachments_(packet.attachments) {}

  /// Decodes the next value into `value`.
  template <class T>
  void read(T& value) {
    static_assert(detail::require_codec<T>());
    if constexpr (Encodable<T>) Codec<T>::decode(*this, value);
  }

  /// Decodes the next value and returns it.
  template <class T>
  T read() {
    T value{};
    read(value);
    return value;
  }

  /// Returns the next `count` items of `item_bytes` each, where they lie, and moves past them.
  std::span<const std::byte> take_bytes(std::size_t count, std::size_t item_bytes = 1) {
    if (count > rest_.size() / item_bytes) [[unlikely]]
      fail();
    const auto taken = rest_.first(count * item_bytes);
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  /// Copies the next `size` bytes to `data`.
  void read_bytes(void* data, std::size_t size) {
    if (size != 0) std::memcpy(data, take_bytes(size).data(), size);
  }

  /// Reads a number that Writer::write_size() has written.
  std::size_t read_size() {
    std::size_t size = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = std::to_integer<std::size_t>(take_bytes(1).front());
      size |= (byte & 0x7f) << shift;
      if (byte < 0x80) return size;
    }
    fail();
  }

  /// Internal.
  const detail::Bytes& take_attachment();
  /// Returns the number of bytes that have not been read.
  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }
  /// Throws DecodeError. A Codec calls it when it meets bytes that make no sense.
  [[noreturn]] static void fail();

 private:
  std::span<const std::byte> rest_;
  std::span<const detail::Bytes> attachments_;
};

}  // namespace bsp
