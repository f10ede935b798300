// The sending side of channels: where messages wait for the end of the superstep.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <bsp/detail/spilling_fold.hpp>
#include <bsp/folds.hpp>

namespace bsp::detail {

/// Encoded messages of one channel for one peer.
struct Lane {
  /// Returns true if the lane has reached its limit, so that the outbox must make room in it.
  template <class T>
  bool add(const T& message) {
    writer.write(message);
    ++count;
    return writer.weight() >= limit;
  }

  Writer writer;
  std::size_t count = 0;
  std::size_t limit = 0;
};

/// Holds the folded messages of one channel until `sync`.
class Combiner {
 public:
  virtual ~Combiner() = default;
  [[nodiscard]] virtual bool empty() const = 0;
  /// Encodes all that is held into the lanes, and forgets it. It calls `make_room` with the peer of a lane that is
  /// full.
  virtual void drain(std::span<Lane> lanes, const std::function<void(int)>& make_room) = 0;
};

template <class T, class Fold>
class ValueCombiner final : public Combiner {
 public:
  ValueCombiner(const std::shared_ptr<Workspace>& /*workspace*/, int peers)
      : totals_(static_cast<std::size_t>(peers)) {}

  void add(int to, const T& value) { fold_into<T, Fold>(totals_[static_cast<std::size_t>(to)], value); }

  [[nodiscard]] bool empty() const override {
    return std::ranges::none_of(totals_, [](const std::optional<T>& total) { return total.has_value(); });
  }

  void drain(std::span<Lane> lanes, const std::function<void(int)>& /*make_room*/) override {
    for (std::size_t to = 0; to < totals_.size(); ++to) {
      if (const std::optional<T> total = std::exchange(totals_[to], std::nullopt)) lanes[to].add(*total);
    }
  }

 private:
  std::vector<std::optional<T>> totals_;
};

template <class Key, class T, class Fold>
class KeyedCombiner final : public Combiner {
 public:
  KeyedCombiner(const std::shared_ptr<Workspace>& workspace, int peers) : fold_(workspace, peers) {}

  void add(int to, const Key& key, const T& value) { fold_.add(to, key, value); }

  [[nodiscard]] bool empty() const override { return fold_.empty(); }

  void drain(std::span<Lane> lanes, const std::function<void(int)>& make_room) override {
    while (const auto folded = fold_.next()) {
      if (lanes[static_cast<std::size_t>(folded->to)].add(*folded->entry)) make_room(folded->to);
    }
  }

 private:
  SpillingFold<Key, T, Fold> fold_;
};

/// One channel's lanes, one for each peer, and its combiner if it has one.
struct OpenChannel {
  std::vector<Lane> lanes;
  std::unique_ptr<Combiner> combiner;
};

}  // namespace bsp::detail
