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

template <class T>
struct Message {
  int from = 0;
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

/// The messages of one channel, decoded as they are visited. The range can be walked any number of times, and keeps
/// its messages for as long as it lives.
template <class T>
class Messages {
 public:
  class Iterator {
   public:
    using value_type = Message<T>;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const detail::Mail& mail) : next_batch_(mail.batches.data()), left_(mail.count) { load(); }

    /// The reference is overwritten by the next increment.
    const Message<T>& operator*() const { return message_; }
    const Message<T>* operator->() const { return &message_; }
    Iterator& operator++() {
      --left_;
      load();
      return *this;
    }
    void operator++(int) { ++*this; }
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

  explicit Messages(std::shared_ptr<const detail::Mail> mail) : mail_(std::move(mail)) {}

  [[nodiscard]] Iterator begin() const { return Iterator(*mail_); }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }
  [[nodiscard]] std::size_t size() const { return mail_->count; }
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// The values alone, in order.
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> all;
    all.reserve(size());
    for (const Message<T>& message : *this) all.push_back(message.value);
    return all;
  }

 private:
  std::shared_ptr<const detail::Mail> mail_;
};

/// What Peer::stream() returns: a range that can be walked once, and that may keep its items in a scratch file. It
/// stays valid after the next sync().
template <class Item>
class MessageStream {
 public:
  /// Returns the next item, or null after the last.
  using Source = std::function<const Item*()>;

  class Iterator {
   public:
    using value_type = Item;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Source& source) : source_(&source), item_(source()) {}

    /// The reference lasts until the next increment.
    const Item& operator*() const { return *item_; }
    const Item* operator->() const { return item_; }
    Iterator& operator++() {
      item_ = (*source_)();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return item_ == nullptr; }

   private:
    Source* source_;
    const Item* item_;
  };

  explicit MessageStream(Source source) : source_(std::make_unique<Source>(std::move(source))) {}

  /// Throws MisuseError if it is called twice.
  [[nodiscard]] Iterator begin() {
    if (std::exchange(has_begun_, true)) throw MisuseError("a stream of messages can be walked only once");
    return Iterator(*source_);
  }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

 private:
  std::unique_ptr<Source> source_;
  bool has_begun_ = false;
};

}  // namespace bsp
