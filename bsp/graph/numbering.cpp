#include <bsp/folds.hpp>
#include <bsp/graph/numbering.hpp>
#include <bsp/graph/shuffle.hpp>

namespace bsp::graph {

Numbering::Numbering(Peer& peer, std::size_t own_count) : peer_(&peer) {
  for (const std::size_t count : peer.all_gather(own_count)) {
    if (count >= no_vertex - total()) throw InputError("a graph has at most 2^32 - 2 vertices");
    firsts_.push_back(total() + static_cast<std::uint32_t>(count));
  }
}

std::vector<std::uint32_t> detail::RankedSet::close() {
  std::vector<std::uint32_t> members;
  std::uint32_t first = 0;
  for (Word& word : words_) {
    word.before = static_cast<std::uint32_t>(members.size());
    for (std::uint32_t bits = word.members; bits != 0; bits &= bits - 1)
      members.push_back(first + static_cast<std::uint32_t>(std::countr_zero(bits)));
    first += word_bits;
  }
  return members;
}

std::vector<Array<std::uint32_t>> detail::ask_owners(const Numbering& numbering, const Array<std::uint32_t>& numbers) {
  const auto position = [&](std::size_t number) {
    return static_cast<std::size_t>(std::ranges::lower_bound(numbers, number) - numbers.begin());
  };
  std::vector<Array<std::uint32_t>> questions;
  for (int to = 0; to < numbering.peer().count(); ++to) {
    const std::size_t start = position(numbering.of(to).begin);
    questions.push_back(numbers.slice(start, position(numbering.of(to).end) - start));
  }
  return numbering.peer().all_to_all(std::move(questions));
}

namespace {

/// Replaces each leader by its own leader until all are the roots of their trees. Each step halves the depth.
void point_at_roots(const Numbering& numbering, std::span<std::uint32_t> leaders) {
  for (bool has_moved = true; has_moved;) {
    const std::vector<std::uint32_t> further = look_up<std::uint32_t>(numbering, leaders, leaders);
    has_moved = numbering.peer().all_reduce(!std::ranges::equal(further, leaders), std::logical_or{});
    std::ranges::copy(further, leaders.begin());
  }
}

/// Returns the links between the roots of their ends, each once, with the greater number first.
std::vector<Link> between_roots(const Numbering& numbering, std::span<const std::uint32_t> leaders,
                                const std::vector<Link>& links) {
  std::vector<std::uint32_t> ends;
  for (const auto [one, other] : links) ends.insert(ends.end(), {one, other});
  ends = look_up(numbering, leaders, ends);
  std::vector<Link> left;
  for (std::size_t at = 0; at < ends.size(); at += 2) {
    if (ends[at] != ends[at + 1]) left.push_back({std::max(ends[at], ends[at + 1]), std::min(ends[at], ends[at + 1])});
  }
  const auto key = [](Link link) { return std::uint64_t{link.one} << 32 | link.other; };
  std::ranges::sort(left, {}, key);
  left.erase(std::ranges::unique(left, {}, key).begin(), left.end());
  return left;
}

}  // namespace

void join_sets(const Numbering& numbering, std::span<std::uint32_t> leaders, std::vector<Link> links) {
  Peer& peer = numbering.peer();
  const std::size_t first = numbering.own().begin;
  while (true) {
    point_at_roots(numbering, leaders);
    links = between_roots(numbering, leaders, links);
    if (peer.all_reduce(links.size(), Sum{}) == 0) return;
    // Each root hangs itself under the least root that it is linked to. Its other links stay for the next step.
    Shuffle<Link> hooks(peer, [&](std::span<const Link> some) {
      for (const auto [root, less] : some) leaders[root - first] = std::min(leaders[root - first], less);
    });
    for (const Link link : links) hooks.add(numbering.owner(link.one), link);
    hooks.finish();
  }
}

}  // namespace bsp::graph
