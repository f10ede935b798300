#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace bsp {
namespace detail {

/// Keeps an array's memory alive. The transport recognises its own kind, and sends a handle in place of the bytes.
struct Storage {
  virtual ~Storage() = default;
  /// See Buffer::pool().
  [[nodiscard]] virtual std::shared_ptr<const void> pool() const { return nullptr; }
  /// Says that nobody will read these bytes again. A scratch file then gives their space back to the disk.
  virtual void discard(std::span<const std::byte> /*bytes*/) const {}
};

template <class Owner>
struct Holder final : Storage {
  explicit Holder(Owner held) : owner(std::move(held)) {}
  Owner owner;
};

}  // namespace detail

/// An immutable array with shared ownership. Copies are cheap, and threads may share them.
///
/// Send bulk data as an Array. Peer::send() does not copy it, and a received one stays valid for as long as the
/// receiver keeps it.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "bsp::Array holds numbers or plain structs");

 public:
  /// The type of the values.
  using value_type = T;

  /// Makes an empty array.
  Array() = default;
  /// Takes over the vector's memory if the vector is moved in, and otherwise copies it.
  Array(std::vector<T> values) {
    auto holder = std::make_shared<detail::Holder<std::vector<T>>>(std::move(values));
    values_ = holder->owner;
    storage_ = std::move(holder);
  }
  /// Internal.
  Array(std::shared_ptr<const detail::Storage> storage, std::span<const T> values)
      : storage_(std::move(storage)), values_(values) {}

  /// Returns an array that owns a copy of `values`.
  static Array copy_of(std::span<const T> values) { return std::vector<T>(values.begin(), values.end()); }

  /// Returns an array that refers to `values` without copying them. It keeps `owner`, such as a mapped io::Matrix, for
  /// as long as it or any copy of it lives. The values must not change in that time.
  template <class Owner>
  static Array view_of(Owner owner, std::span<const T> values) {
    return {std::make_shared<detail::Holder<Owner>>(std::move(owner)), values};
  }

  /// Returns the number of values.
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  /// Returns true if there are no values.
  [[nodiscard]] bool empty() const { return values_.empty(); }
  /// Returns the address of the first value, which is valid while this array or a copy of it lives.
  [[nodiscard]] const T* data() const { return values_.data(); }
  /// Returns the same as data().
  [[nodiscard]] const T* begin() const { return data(); }
  /// Returns the address just past the last value.
  [[nodiscard]] const T* end() const { return data() + size(); }
  /// Returns one value. The index is not checked.
  const T& operator[](std::size_t index) const { return values_[index]; }

  /// Returns `count` values from `offset` on, which share this array's memory. Throws std::out_of_range if they lie
  /// outside the array.
  [[nodiscard]] Array slice(std::size_t offset, std::size_t count) const& { return Array(*this).slice(offset, count); }
  /// The same for a temporary, which is left empty.
  [[nodiscard]] Array slice(std::size_t offset, std::size_t count) && {
    if (offset > size() || count > size() - offset) throw std::out_of_range("a slice lies outside its bsp::Array");
    return {std::move(storage_), std::exchange(values_, {}).subspan(offset, count)};
  }

  /// Returns the same memory as values of another type, such as std::byte. Like a slice, the result can be sent without
  /// a copy if this array can. Throws std::invalid_argument if the size or the alignment does not suit `Other`.
  template <class Other>
  [[nodiscard]] Array<Other> as() const {
    if (values_.size_bytes() % sizeof(Other) != 0 || reinterpret_cast<std::uintptr_t>(data()) % alignof(Other) != 0)
      throw std::invalid_argument("a bsp::Array has the wrong size or alignment for the new type");
    return {storage_, {reinterpret_cast<const Other*>(data()), values_.size_bytes() / sizeof(Other)}};
  }

  /// Internal.
  [[nodiscard]] const std::shared_ptr<const detail::Storage>& storage() const { return storage_; }

 private:
  std::shared_ptr<const detail::Storage> storage_;
  std::span<const T> values_;
};

/// Writable memory from Peer::allocate(). Its values are unspecified until they are written. Fill it, and then call
/// freeze() to get an Array that can be sent.
template <class T>
class Buffer {
 public:
  /// Makes an empty buffer.
  Buffer() = default;
  /// Internal.
  Buffer(std::shared_ptr<const detail::Storage> storage, std::span<T> values)
      : storage_(std::move(storage)), values_(values) {}
  /// Takes over the memory of `other`, which is left empty.
  Buffer(Buffer&& other) noexcept : storage_(std::move(other.storage_)), values_(std::exchange(other.values_, {})) {}
  /// Releases this buffer's memory and takes over that of `other`, which is left empty.
  Buffer& operator=(Buffer&& other) noexcept {
    storage_ = std::move(other.storage_);
    values_ = std::exchange(other.values_, {});
    return *this;
  }

  /// Returns the number of values.
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  /// Returns the address of the first value. Do not write through it after freeze().
  [[nodiscard]] T* data() const { return values_.data(); }
  /// Returns the same as data().
  [[nodiscard]] T* begin() const { return data(); }
  /// Returns the address just past the last value.
  [[nodiscard]] T* end() const { return data() + size(); }
  /// Returns one value. The index is not checked.
  T& operator[](std::size_t index) const { return values_[index]; }

  /// Returns the owner of the mapping that holds the values, if later buffers will reuse that mapping, or else null.
  /// The addresses stay mapped to the same pages while the owner lives, so a GPU can keep them page-locked.
  [[nodiscard]] std::shared_ptr<const void> pool() const { return storage_ ? storage_->pool() : nullptr; }

  /// Returns the values as an immutable Array, and leaves the buffer empty. Sending that array to a process on this
  /// host copies nothing.
  Array<T> freeze() { return {std::move(storage_), std::exchange(values_, {})}; }

 private:
  std::shared_ptr<const detail::Storage> storage_;
  std::span<T> values_;
};

namespace detail {

using Bytes = Array<std::byte>;

template <class T>
Bytes as_bytes(const Array<T>& array) {
  return {array.storage(), std::as_bytes(std::span<const T>(array))};
}

template <class T>
Buffer<T> buffer_of(Buffer<std::byte> bytes) {
  const std::span<T> values(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T));
  return {bytes.freeze().storage(), values};
}

/// Uninitialised heap memory, aligned for any vector instruction.
Buffer<std::byte> heap_buffer(std::size_t size);

/// Asks for huge pages wherever one fits in untouched heap memory. Filling them takes a fraction of the time.
void prefer_huge_pages(void* memory, std::size_t size);
/// The same for memory that is about to be filled. The small pages at its ends are claimed at once, without a fault
/// for each.
void prepare_to_fill(void* memory, std::size_t size);

/// Copies like memcpy, and returns the end of the copy. It is for copies from aligned memory into a vector: glibc's
/// takes five times as long on Zen 3 when the destination lies a few bytes further into its page than the source.
std::byte* copy_evenly(std::span<const std::byte> from, std::byte* to);

}  // namespace detail
}  // namespace bsp
