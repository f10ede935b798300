#pragma once

#include <bsp/folds.hpp>
#include <bsp/peer.hpp>

namespace bsp::graph {

/// Names a value that all vertices add to in one superstep, and can read in the next. Declare it as a constant:
///
///     constexpr bsp::graph::Aggregator<double, bsp::Sum> error{"error"};
template <class T, class Fold>
struct Aggregator : Named<Aggregator<T, Fold>> {
  static_assert(Encodable<T>, "bsp: this type has no bsp::Codec; give it a fields() member (see bsp/codec.hpp)");
  static_assert(FoldOf<Fold, T>, "bsp: a fold must be callable as T(T, const T&)");
  using Named<Aggregator>::Named;
};

namespace detail {

/// A peer's totals. They travel to every peer with the superstep's messages, so they take no barrier of their own.
class Aggregates {
 public:
  explicit Aggregates(Peer& peer) : peer_(peer) {}

  template <class T, class Fold>
  void add(const Aggregator<T, Fold>& aggregator, const T& value) {
    fold_into<T, Fold>(total_of(aggregator).growing, value);
  }

  template <class T, class Fold>
  const std::optional<T>& last(const Aggregator<T, Fold>& aggregator) {
    Total<T, Fold>& total = total_of(aggregator);
    if (total.read_in != peer_.superstep()) [[unlikely]] {
      total.last = peer_.messages(total.channel);
      total.read_in = peer_.superstep();
    }
    return total.last;
  }

  void send() {
    for (const auto& [hash, total] : totals_) total->send(peer_);
  }

 private:
  struct AnyTotal {
    virtual ~AnyTotal() = default;
    virtual void send(Peer& peer) = 0;
  };

  template <class T, class Fold>
  struct Total final : AnyTotal {
    explicit Total(std::string_view name) : channel(name) {}

    void send(Peer& peer) override {
      for (int to = 0; growing && to < peer.count(); ++to) peer.send(to, channel, *growing);
      growing.reset();
    }

    CombinedChannel<T, Fold> channel;
    std::optional<T> growing;
    std::optional<T> last;
    std::int64_t read_in = -1;
  };

  template <class T, class Fold>
  Total<T, Fold>& total_of(const Aggregator<T, Fold>& aggregator) {
    for (const auto& [hash, total] : totals_) {
      if (hash == aggregator.id()) return static_cast<Total<T, Fold>&>(*total);
    }
    return static_cast<Total<T, Fold>&>(
        *totals_.emplace_back(aggregator.id(), std::make_unique<Total<T, Fold>>(aggregator.name())).second);
  }

  Peer& peer_;
  std::vector<std::pair<std::uint64_t, std::unique_ptr<AnyTotal>>> totals_;
};

}  // namespace detail

}  // namespace bsp::graph
