#pragma once

#include <cstddef>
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
};

template <class Owner>
struct Holder final : Storage {
  explicit Holder(Owner held) : owner(std::move(held)) {}
  Owner owner;
};

}  // namespace detail

/// An immutable array with shared ownership. Copies are cheap, and threads may share them.
/// As a message it is never copied by `send`, and it stays valid for as long as the receiver keeps it.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "bsp::Array holds numbers or plain structs");

 public:
  using value_type = T;

  Array() = default;
  /// Takes over the vector's memory if it is moved in.
  Array(std::vector<T> values) {
    auto holder = std::make_shared<detail::Holder<std::vector<T>>>(std::move(values));
    values_ = holder->owner;
    storage_ = std::move(holder);
  }
  Array(std::shared_ptr<const detail::Storage> storage, std::span<const T> values)
      : storage_(std::move(storage)), values_(values) {}

  static Array copy_of(std::span<const T> values) { return std::vector<T>(values.begin(), values.end()); }

  /// Views `values` with no copy, and keeps `owner`, such as a mapped io::Matrix, for as long as the view lives.
  template <class Owner>
  static Array view_of(Owner owner, std::span<const T> values) {
    return {std::make_shared<detail::Holder<Owner>>(std::move(owner)), values};
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] const T* data() const { return values_.data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }
  const T& operator[](std::size_t index) const { return values_[index]; }

  /// `count` values from `offset` on, sharing this array's memory.
  [[nodiscard]] Array slice(std::size_t offset, std::size_t count) const& { return Array(*this).slice(offset, count); }
  [[nodiscard]] Array slice(std::size_t offset, std::size_t count) && {
    if (offset > size() || count > size() - offset) throw std::out_of_range("a slice lies outside its bsp::Array");
    return {std::move(storage_), std::exchange(values_, {}).subspan(offset, count)};
  }

  [[nodiscard]] const std::shared_ptr<const detail::Storage>& storage() const { return storage_; }

 private:
  std::shared_ptr<const detail::Storage> storage_;
  std::span<const T> values_;
};

/// Writable memory from `Peer::allocate`. Its values are unspecified until they are written.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<const detail::Storage> storage, std::span<T> values)
      : storage_(std::move(storage)), values_(values) {}
  Buffer(Buffer&& other) noexcept : storage_(std::move(other.storage_)), values_(std::exchange(other.values_, {})) {}
  Buffer& operator=(Buffer&& other) noexcept {
    storage_ = std::move(other.storage_);
    values_ = std::exchange(other.values_, {});
    return *this;
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] T* data() const { return values_.data(); }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }
  T& operator[](std::size_t index) const { return values_[index]; }

  /// Returns the owner of the mapping that holds the values, if later buffers will reuse that mapping, or else null.
  /// The addresses stay mapped to the same pages while the owner lives, so a GPU can keep them page-locked.
  [[nodiscard]] std::shared_ptr<const void> pool() const { return storage_ ? storage_->pool() : nullptr; }

  /// Gives up writing and leaves the buffer empty. The array crosses to a process on this host with no copy.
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

}  // namespace detail
}  // namespace bsp
