#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include <bsp/codec.hpp>
#include <bsp/error.hpp>

namespace bsp {

/// A received value, and its sender.
template <class T>
struct Message {
  /// The index of the peer that sent it.
  int from = 0;
  /// What was sent.
  T value{};
};

namespace detail {

/// One or more messages of one channel from one peer.
struct Batch {
  int from = 0;
  std::size_t count = 0;
  Packet packet;
};

struct Mail {
  std::vector<Batch> batches;
  std::size_t count = 0;
};

}  // namespace detail

/// The messages of one channel, which are decoded as they are visited.
///
/// The range can be walked any number of times. It keeps its messages for as long as it lives, even past the next
/// Peer::sync().
template <class T>
class Messages {
 public:
  /// An input iterator over the messages. It must not outlive its range.
  class Iterator {
   public:
    /// What the iterator yields.
    using value_type = Message<T>;
    /// The standard iterator concepts require it.
    using difference_type = std::ptrdiff_t;

    /// Makes an iterator that is at the end.
    Iterator() = default;
    /// Internal.
    explicit Iterator(const detail::Mail& mail) : next_batch_(mail.batches.data()), left_(mail.count) { load(); }

    /// Returns the current message. The next increment overwrites it.
    const Message<T>& operator*() const { return message_; }
    /// Returns the address of the current message.
    const Message<T>* operator->() const { return &message_; }
    /// Decodes the next message.
    Iterator& operator++() {
      --left_;
      load();
      return *this;
    }
    /// Decodes the next message.
    void operator++(int) { ++*this; }
    /// Returns true after the last message.
    bool operator==(std::default_sentinel_t /*end*/) const { return left_ == 0; }

   private:
    void load() {
      if (left_ == 0) return;
      if (left_in_batch_ == 0) {
        reader_ = Reader(next_batch_->packet);
        left_in_batch_ = next_batch_->count;
        message_.from = next_batch_->from;
        ++next_batch_;
      }
      --left_in_batch_;
      // A codec may expect a fresh value. A string's does not, and so keeps its memory.
      if constexpr (!std::same_as<T, std::string>) message_.value = T{};
      reader_.read(message_.value);
    }

    const detail::Batch* next_batch_ = nullptr;
    std::size_t left_ = 0;
    std::size_t left_in_batch_ = 0;
    Reader reader_;
    Message<T> message_;
  };

  /// Internal.
  explicit Messages(std::shared_ptr<const detail::Mail> mail) : mail_(std::move(mail)) {}

  /// Returns an iterator at the first message.
  [[nodiscard]] Iterator begin() const { return Iterator(*mail_); }
  /// Returns the sentinel that an iterator equals after the last message.
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }
  /// Returns the number of messages.
  [[nodiscard]] std::size_t size() const { return mail_->count; }
  /// Returns true if there are no messages.
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// Returns copies of the values, in order and without their senders.
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> all;
    all.reserve(size());
    for (const Message<T>& message : *this) all.push_back(message.value);
    return all;
  }

 private:
  std::shared_ptr<const detail::Mail> mail_;
};

/// The range that Peer::stream() returns. It can be walked once, and may keep its items in a scratch file. It stays
/// valid after the next Peer::sync().
template <class Item>
class MessageStream {
 public:
  /// Internal. It returns the next item, or null after the last.
  using Source = std::function<const Item*()>;

  /// An input iterator over the items. It must not outlive its stream.
  class Iterator {
   public:
    /// What the iterator yields.
    using value_type = Item;
    /// The standard iterator concepts require it.
    using difference_type = std::ptrdiff_t;

    /// Internal.
    explicit Iterator(Source& source) : source_(&source), item_(source()) {}

    /// Returns the current item, which lasts until the next increment.
    const Item& operator*() const { return *item_; }
    /// Returns the address of the current item.
    const Item* operator->() const { return item_; }
    /// Moves to the next item. Throws std::runtime_error if a scratch file cannot be written.
    Iterator& operator++() {
      item_ = (*source_)();
      return *this;
    }
    /// Moves to the next item.
    void operator++(int) { ++*this; }
    /// Returns true after the last item.
    bool operator==(std::default_sentinel_t /*end*/) const { return item_ == nullptr; }

   private:
    Source* source_;
    const Item* item_;
  };

  /// Internal.
  explicit MessageStream(Source source) : source_(std::make_unique<Source>(std::move(source))) {}

  /// Returns an iterator at the first item. Throws MisuseError if it is called twice.
  [[nodiscard]] Iterator begin() {
    if (std::exchange(has_begun_, true)) throw MisuseError("a stream of messages can be walked only once");
    return Iterator(*source_);
  }
  /// Returns the sentinel that an iterator equals after the last item.
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

 private:
  std::unique_ptr<Source> source_;
  bool has_begun_ = false;
};

}  // namespace bsp
