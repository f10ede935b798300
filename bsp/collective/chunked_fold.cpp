#include "bsp/collective/chunked_fold.hpp"

#include <algorithm>
#include <deque>

#include "bsp/collective/sizes.hpp"
#include "io/copy_bytes.hpp"

namespace bsp::collective {

namespace {

class ChunkedFold {
 public:
  ChunkedFold(Team& team, const detail::EntryFold& fold, std::uint64_t memory)
      : team_(team),
        layout_(team.layout()),
        fold_(fold),
        stage_(layout_.stages.set_of(layout_.self)),
        last_stage_(layout_.stages.size() - 1),
        plan_(fold.entries.size(), fold.entry_bytes, layout_.stages.largest(), layout_.hosts.size() > 1, memory) {
    Buffer<std::byte> slots =
        team.mesh().allocate(plan_.window * plan_.chunk_bytes, transport::SharedMemory::Pages::small);
    writable_slots_ = slots;
    slots_ = slots.freeze();
  }

  void run() {
    while (finished_ < plan_.chunks) {
      // Other members wait for a fold, and finishing makes room in the window, so offering comes last.
      if (!try_to_fold() && !try_to_finish() && !try_to_offer()) team_.await_any();
    }
  }

 private:
  [[nodiscard]] Range bytes_of(std::size_t chunk) const {
    return {chunk * plan_.chunk_bytes, std::min((chunk + 1) * plan_.chunk_bytes, fold_.entries.size())};
  }
  [[nodiscard]] std::span<const std::byte> own_entries(std::size_t chunk) const {
    return fold_.entries.subspan(bytes_of(chunk).begin, bytes_of(chunk).size());
  }
  /// The chunks of one slot have the same folder, which is what makes it safe to reuse.
  [[nodiscard]] int folder(std::size_t chunk, int stage) const {
    return layout_.stages[stage][chunk % plan_.window % layout_.stages[stage].size()];
  }
  [[nodiscard]] std::span<std::byte> room_for(std::size_t chunk) const {
    return writable_slots_.subspan(chunk % plan_.window * plan_.chunk_bytes, bytes_of(chunk).size());
  }
  [[nodiscard]] detail::Bytes slot_of(std::size_t chunk) const {
    return slots_.slice(chunk % plan_.window * plan_.chunk_bytes, bytes_of(chunk).size());
  }
  [[nodiscard]] Range wanted_of(std::size_t chunk, int member) const {
    return io::intersection(bytes_of(chunk), wanted_bytes(team_, fold_, member));
  }

  bool try_to_offer() {
    if (offered_ == std::min(plan_.chunks, finished_ + plan_.window)) return false;
    if (const int to = folder(offered_, stage_); to != layout_.self) {
      detail::copy_evenly(own_entries(offered_), room_for(offered_).data());
      team_.send(to, wire::Kind::collective, {slot_of(offered_), {}});
    }
    ++offered_;
    return true;
  }

  bool try_to_fold() {
    while (folded_ < offered_ && folder(folded_, stage_) != layout_.self) ++folded_;
    if (folded_ == offered_ || !has_all_terms(folded_)) return false;
    const std::size_t chunk = folded_++;
    combine_terms(room_for(chunk));
    terms_.clear();
    if (stage_ == last_stage_) {
      hand_out(chunk, slot_of(chunk));
    } else {
      team_.send(folder(chunk, stage_ + 1), wire::Kind::partial, {slot_of(chunk), {}});
    }
    return true;
  }

  /// Collects, in order, the totals of the stage before and the chunk of each member of this one.
  bool has_all_terms(std::size_t chunk) {
    const auto take = [&](int member, wire::Kind kind) {
      auto packet = team_.try_take(member, kind);
      if (packet && packet->body.size() != bytes_of(chunk).size()) Reader::fail();
      if (packet) terms_.push_back(std::move(packet->body));
      return packet.has_value();
    };
    const std::size_t earlier = stage_ == 0 ? 0 : 1;
    if (terms_.size() < earlier && !take(folder(chunk, stage_ - 1), wire::Kind::partial)) return false;
    for (const int member : std::span(layout_.stages[stage_]).subspan(terms_.size() - earlier)) {
      if (member == layout_.self) {
        terms_.emplace_back(nullptr, own_entries(chunk));
      } else if (!take(member, wire::Kind::collective)) {
        return false;
      }
    }
    return true;
  }

  /// It takes a block at a time through all terms, so that the totals stay in the cache.
  void combine_terms(std::span<std::byte> totals) const {
    if (terms_.size() == 1) io::copy_bytes(terms_.front(), totals.data());
    const std::size_t step = std::max<std::size_t>(1, 16384 / fold_.entry_bytes) * fold_.entry_bytes;
    for (std::size_t at = 0; at < totals.size(); at += step) {
      const auto block = totals.subspan(at, std::min(step, totals.size() - at));
      for (std::size_t term = 1; term < terms_.size(); ++term)
        fold_.combine(block, term == 1 ? terms_.front().data() + at : block.data(), terms_[term].data() + at);
    }
  }

  /// Gives a chunk's result to the next stage and to the members of this one. Those that want none of it get an empty
  /// packet, which frees their slot.
  void hand_out(std::size_t chunk, const detail::Bytes& result) {
    const int next = stage_ == last_stage_ ? 0 : stage_ + 1;
    if (next != last_stage_) {
      bool is_wanted = false;
      for (int member = layout_.stages[next].front(); member < layout_.stages[last_stage_].front() && !is_wanted;
           ++member)
        is_wanted = !wanted_of(chunk, member).empty();
      team_.send(folder(chunk, next), wire::Kind::result, {is_wanted ? result : detail::Bytes(), {}});
    }
    // A result from another host is copied to the slot, from where the members of this one can all read it.
    if (stage_ != last_stage_) io::copy_bytes(result, room_for(chunk).data());
    for (const int member : layout_.stages[stage_]) {
      const Range wanted = wanted_of(chunk, member);
      if (!wanted.empty() && result.empty()) Reader::fail();
      detail::Bytes part;
      if (!wanted.empty()) part = slot_of(chunk).slice(wanted.begin - bytes_of(chunk).begin, wanted.size());
      if (member == layout_.self) {
        own_results_.push_back(std::move(part));
      } else {
        team_.send(member, wire::Kind::result, {std::move(part), {}});
      }
    }
  }

  bool try_to_finish() {
    if (finished_ == offered_) return false;
    const std::optional<detail::Bytes> part = take_result(finished_);
    if (!part) return false;
    if (part->size() != wanted_of(finished_, layout_.self).size()) Reader::fail();
    if (!part->empty()) fold_.deliver(*part);
    ++finished_;
    return true;
  }

  std::optional<detail::Bytes> take_result(std::size_t chunk) {
    if (const int from = folder(chunk, stage_); from != layout_.self) {
      auto packet = team_.try_take(from, wire::Kind::result);
      return packet ? std::optional(std::move(packet->body)) : std::nullopt;
    }
    if (stage_ != last_stage_) {
      const auto packet = team_.try_take(folder(chunk, stage_ == 0 ? last_stage_ : stage_ - 1), wire::Kind::result);
      if (packet && !packet->body.empty() && packet->body.size() != bytes_of(chunk).size()) Reader::fail();
      if (packet) hand_out(chunk, packet->body);
    }
    if (own_results_.empty()) return std::nullopt;
    detail::Bytes part = std::move(own_results_.front());
    own_results_.pop_front();
    return part;
  }

  Team& team_;
  const Layout& layout_;
  const detail::EntryFold& fold_;
  int stage_;
  int last_stage_;
  Chunking plan_;
  detail::Bytes slots_;
  std::span<std::byte> writable_slots_;

  // Each step takes the chunks in order. These are the first that it has not done.
  std::size_t offered_ = 0;
  std::size_t folded_ = 0;
  std::size_t finished_ = 0;
  /// What has come so far for the chunk that this member folds next.
  std::vector<detail::Bytes> terms_;
  std::deque<detail::Bytes> own_results_;
};

}  // namespace

Range wanted_bytes(const Team& team, const detail::EntryFold& fold, int member) {
  const detail::CallSignature& call = team.call();
  if (call.call == Collective::reduce && member != call.root) return {};
  if (call.call != Collective::reduce_scatter) return {0, fold.entries.size()};
  const Range part = io::split(fold.entries.size() / fold.entry_bytes, team.layout().count, member);
  return {part.begin * fold.entry_bytes, part.end * fold.entry_bytes};
}

void fold_in_chunks(Team& team, const detail::EntryFold& fold, std::uint64_t memory) {
  ChunkedFold(team, fold, memory).run();
}

}  // namespace bsp::collective
