#include "bsp/collective/entry_folds.hpp"

#include "bsp/collective/chunked_fold.hpp"
#include "bsp/collective/sizes.hpp"
#include "io/copy_bytes.hpp"

namespace bsp::collective {

namespace {

/// Folds what this member wants from the values that the meeting carried. Only the first `members` count.
void fold_carried_entries(const Meeting& meeting, const detail::EntryFold& fold, int members) {
  const Team& team = meeting.team();
  const Range wanted = wanted_bytes(team, fold, team.layout().self);
  if (members == 0 || wanted.empty()) return;
  const auto part_of = [&](int member) {
    return meeting.announcement(member).bytes.subspan(wanted.begin, wanted.size());
  };
  if (members == 1) return fold.deliver(part_of(0));
  std::array<std::byte, most_announced_bytes> room;
  const auto totals = std::span(room).first(wanted.size());
  for (int member = 1; member < members; ++member)
    fold.combine(totals, member == 1 ? part_of(0).data() : totals.data(), part_of(member).data());
  fold.deliver(totals);
}

/// The totals pass through the members in order, a piece at a time, so that all members work at once.
void scan_entries(Team& team, const detail::EntryFold& fold, bool is_inclusive) {
  const Layout& layout = team.layout();
  const bool is_last = layout.self + 1 == layout.count;
  const std::size_t step = std::max<std::size_t>(1, piece_bytes / fold.entry_bytes) * fold.entry_bytes;
  for (std::size_t at = 0; at < fold.entries.size(); at += step) {
    const auto own = fold.entries.subspan(at, std::min(step, fold.entries.size() - at));
    Buffer<std::byte> totals = detail::heap_buffer(own.size());
    if (layout.self == 0) {
      io::copy_bytes(own, totals.data());
    } else {
      const detail::Bytes before = team.take(layout.self - 1, wire::Kind::partial).body;
      if (before.size() != own.size()) Reader::fail();
      if (is_inclusive || !is_last) fold.combine(totals, before.data(), own.data());
      if (!is_inclusive) fold.deliver(before);
    }
    const detail::Bytes after = totals.freeze();
    if (!is_last) team.send(layout.self + 1, wire::Kind::partial, {after, {}});
    if (is_inclusive) fold.deliver(after);
  }
}

}  // namespace

void fold_entries(Meeting& meeting, const detail::EntryFold& fold, std::uint64_t memory) {
  Team& team = meeting.team();
  const Layout& layout = team.layout();
  meeting.announce(fold.entries, layout.count);
  meeting.run();
  const std::uint64_t size = meeting.announcement(0).size;
  for (int member = 1; member < layout.count; ++member) {
    if (const std::uint64_t other = meeting.announcement(member).size; other != size)
      detail::require_equal_lengths(size / fold.entry_bytes, other / fold.entry_bytes);
  }
  const Collective call = team.call().call;
  const bool is_scan = call == Collective::scan || call == Collective::exclusive_scan;
  if (meeting.carried_all())
    return fold_carried_entries(meeting, fold,
                                is_scan ? layout.self + (call == Collective::scan ? 1 : 0) : layout.count);
  is_scan ? scan_entries(team, fold, call == Collective::scan) : fold_in_chunks(team, fold, memory);
}

}  // namespace bsp::collective
