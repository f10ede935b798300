// The formulas behind bsp::cost_of(). docs/collectives.md gives their leading terms.
#include <bit>
#include <cmath>

#include <bsp/cost.hpp>
#include <bsp/error.hpp>

#include "bsp/collective/sizes.hpp"

namespace bsp {

namespace {

Cost operator+(const Cost& left, const Cost& right) {
  return {left.bytes + right.bytes, left.frames + right.frames, left.host_bytes + right.host_bytes};
}

class CostModel {
 public:
  explicit CostModel(const CollectiveCall& call)
      : call_(call),
        size_(static_cast<double>(call.bytes)),
        members_(call.members),
        hosts_(call.hosts),
        per_host_(std::ceil(members_ / hosts_)),
        remote_(members_ - per_host_),
        pieces_(std::ceil(size_ / collective::piece_bytes)),
        circle_(call.hosts > 1 ? per_host_
                               : std::min<double>(members_, call.members <= 2 ? 1 : collective::circle_members)),
        rounds_(std::ceil(std::log2(std::ceil(members_ / circle_)))),
        has_stages_(collective::folds_by_runs(call.members, call.hosts)),
        stage_(has_stages_ ? per_host_ : members_) {}

  [[nodiscard]] Cost total() const {
    switch (call_.kind) {
      case Collective::broadcast:
        return broadcast();
      case Collective::gather:
      case Collective::scatter:
        return between_root_and_all();
      case Collective::all_to_all:
        return all_to_all();
      case Collective::all_gather:
      case Collective::split:
        return is_announced() ? announcing(size_) : announcing(0) + all_gather();
      case Collective::scan:
      case Collective::exclusive_scan:
        return is_announced() ? announcing(size_) : announcing(0) + scan();
      case Collective::reduce:
      case Collective::all_reduce:
      case Collective::reduce_scatter:
        return reduction();
      default:
        return meeting(0, 0);
    }
  }

 private:
  /// The bytes that a frame's signature takes, and those that go with each note or announcement.
  static constexpr double signature_bytes = 17;
  static constexpr double label_bytes = 4;

  [[nodiscard]] bool is_announced() const { return collective::is_announced(call_.bytes, call_.members); }
  [[nodiscard]] double noted_size() const {
    return call_.bytes <= collective::most_note_bytes(call_.members) ? size_ : 0;
  }

  /// A hub's meeting, in which it passes these bytes to other hubs and to its own circle.
  [[nodiscard]] Cost meeting(double to_hubs, double to_circle) const {
    const double frames = rounds_ + circle_ - 1;
    return {frames * signature_bytes + to_hubs + to_circle, frames,
            hosts_ > 1 ? rounds_ * signature_bytes + to_hubs : 0};
  }

  /// What a hub knows doubles in each round, and it gives all of that to its circle.
  [[nodiscard]] Cost announcing(double size) const {
    const double of_circle = circle_ * (size + label_bytes);
    return meeting(of_circle * (std::exp2(rounds_) - 1), of_circle * std::exp2(rounds_) * (circle_ - 1));
  }

  [[nodiscard]] Cost broadcast() const {
    const double carried = (collective::is_announced(call_.bytes, 1) ? size_ : 0) + label_bytes;
    const Cost met = meeting(carried * rounds_, carried * (circle_ - 1));
    if (collective::is_announced(call_.bytes, 1) || members_ == 1) return met;
    const double to_hosts = std::min<double>(hosts_ - 1, collective::broadcast_fan_out(call_.bytes, call_.hosts));
    const double in_host = std::min(2.0, per_host_ - 1);
    return met + Cost{(to_hosts + in_host) * size_, to_hosts * (pieces_ + 1) + in_host, to_hosts * size_};
  }

  /// One packet to or from each other member, outside the meeting.
  [[nodiscard]] Cost with_each_member(double senders_on_host) const {
    return {(members_ - 1) * size_, per_host_ - 1 + remote_ * pieces_, senders_on_host * remote_ * size_};
  }

  [[nodiscard]] Cost between_root_and_all() const {
    const double note = noted_size() + label_bytes;
    const Cost met = meeting(note * (members_ - circle_), note * (circle_ - 1));
    return noted_size() == size_ ? met : met + with_each_member(1);
  }

  /// A note moves in half of the rounds.
  [[nodiscard]] Cost all_to_all() const {
    const double note = noted_size() + label_bytes;
    const Cost met = meeting(note * members_ * circle_ * rounds_ / 2, note * (members_ - 1) * (circle_ - 1));
    return noted_size() == size_ ? met : met + with_each_member(per_host_);
  }

  /// A member sends its value to each host and each neighbour, and relays its share of the others' to its neighbours.
  [[nodiscard]] Cost all_gather() const {
    return {(members_ - 1) * size_, (hosts_ - 1) * pieces_ + (per_host_ - 1) * hosts_, remote_ * size_};
  }

  [[nodiscard]] Cost scan() const {
    if (members_ == 1) return {};
    return {size_, call_.is_plain || hosts_ > 1 ? pieces_ : 1, hosts_ > 1 ? size_ : 0};
  }

  [[nodiscard]] Cost reduction() const {
    const bool is_for_all = call_.kind == Collective::all_reduce;
    if (call_.is_plain) return is_announced() ? announcing(size_) : announcing(0) + chunked_fold();
    if (call_.kind == Collective::reduce_scatter)
      return CostModel({Collective::all_to_all, call_.members, call_.hosts, call_.bytes / call_.members}).total();
    if (is_announced()) return is_for_all ? announcing(size_) + broadcast() : announcing(size_);
    const Cost pulled = has_stages_ ? Cost{stage_ * size_, stage_ - 1 + pieces_, size_} : with_each_member(1);
    return announcing(0) + pulled + (is_for_all ? broadcast() : Cost{});
  }

  /// A folder gets its chunks from its whole stage, and the results of the other chunks from their folders.
  [[nodiscard]] Cost chunked_fold() const {
    const collective::Chunking plan(call_.bytes, 1, static_cast<int>(stage_), hosts_ > 1,
                                    collective::Chunking::most_memory);
    const auto chunks = static_cast<double>(plan.chunks);
    const double own_chunks = std::ceil(chunks / std::min(stage_, static_cast<double>(plan.window)));
    const double own_bytes = std::min(size_, own_chunks * static_cast<double>(plan.chunk_bytes));
    const double terms = stage_ - 1 + (has_stages_ ? std::min(2.0, hosts_ - 1) : 0);
    const double results = call_.kind == Collective::reduce_scatter ? size_ / members_ : size_ - own_bytes;
    return {terms * own_bytes + results, terms * own_chunks + chunks - own_chunks, chunked_copies_by_host() * size_};
  }

  /// Returns how many times the entries of a chunked fold pass the busiest network card. The root is taken to be on the
  /// first host.
  [[nodiscard]] double chunked_copies_by_host() const {
    const bool is_for_all = call_.kind == Collective::all_reduce;
    const bool is_for_root = call_.kind == Collective::reduce;
    if (!has_stages_) return (per_host_ * (is_for_all ? 2 : 1) + (is_for_root ? 1 : 0)) * remote_ / members_;
    // A host in the middle of the chain gets the totals so far, and then the results for itself and those after it.
    if (hosts_ == 2 || is_for_root) return 1;
    return is_for_all ? 2 : 2 - 2 / hosts_;
  }

  CollectiveCall call_;
  double size_;
  double members_;
  double hosts_;
  double per_host_;
  /// The members on other hosts than one's own.
  double remote_;
  double pieces_;
  double circle_;
  double rounds_;
  bool has_stages_;
  double stage_;
};

}  // namespace

Cost cost_of(const CollectiveCall& call) {
  if (call.hosts < 1 || call.hosts > call.members)
    throw MisuseError("cost_of() needs at least one member, and from one host to as many as there are members");
  return CostModel(call).total();
}

}  // namespace bsp
