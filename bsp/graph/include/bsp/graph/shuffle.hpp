#pragma once

#include <functional>

#include <bsp/peer.hpp>

namespace bsp::graph {

/// Moves any number of items between the peers, in batches, so that they are never all in memory.
///
/// It is a collective from its making until finish(), so no other collective may be called in between. The peers may
/// add different numbers of items. It leaves the inbox and Peer::superstep() alone.
template <Plain T>
class Shuffle {
 public:
  /// Takes some items from one sender, in the order in which they were added.
  using Receiver = std::function<void(std::span<const T>)>;

  /// `receive` is called from within add() and finish(), and must not call them.
  Shuffle(Peer& peer, Receiver receive)
      : peer_(peer), receive_(std::move(receive)), waiting_(static_cast<std::size_t>(peer.count())) {}

  /// Adds an item for peer `to`, which may be this one.
  void add(int to, const T& item) {
    waiting_[static_cast<std::size_t>(to)].push_back(item);
    if (++count_ >= batch_items) [[unlikely]]
      exchange(true);
  }

  /// Adds items that reach their receiver in one call.
  void add(int to, std::span<const T> items) {
    auto& waiting = waiting_[static_cast<std::size_t>(to)];
    waiting.insert(waiting.end(), items.begin(), items.end());
    count_ += items.size();
    if (count_ >= batch_items) exchange(true);
  }

  /// Blocks until every peer has called it and this one has received all its items.
  void finish() {
    while (exchange(false)) {
    }
  }

 private:
  static constexpr std::size_t batch_items = (std::size_t{2} << 20) / sizeof(T);

  /// Returns true if some peer has more to add.
  bool exchange(bool has_more) {
    const auto self = static_cast<std::size_t>(peer_.index());
    std::vector<std::pair<bool, Array<T>>> outgoing(waiting_.size(), {has_more, {}});
    for (std::size_t to = 0; to < waiting_.size(); ++to) {
      if (to == self || waiting_[to].empty()) continue;
      Buffer<T> batch = peer_.allocate<T>(waiting_[to].size());
      std::ranges::copy(waiting_[to], batch.begin());
      outgoing[to].second = batch.freeze();
    }
    const auto incoming = peer_.all_to_all(std::move(outgoing));
    for (std::size_t from = 0; from < incoming.size(); ++from) {
      has_more = has_more || incoming[from].first;
      receive_(from == self ? std::span<const T>(waiting_[self]) : std::span<const T>(incoming[from].second));
    }
    for (std::vector<T>& items : waiting_) {
      // Otherwise a peer that fills the batch for each receiver in turn would keep room for all of them.
      if (items.capacity() > 4 * batch_items / waiting_.size()) items = std::vector<T>();
      items.clear();
    }
    count_ = 0;
    return has_more;
  }

  Peer& peer_;
  Receiver receive_;
  std::vector<std::vector<T>> waiting_;
  std::size_t count_ = 0;
};

}  // namespace bsp::graph
