#include <bsp/graph/slots.hpp>

namespace bsp::graph {

Slots::Slots(const Numbering& numbering, std::initializer_list<std::span<const std::uint32_t>> reached)
    : numbering_(numbering) {
  Peer& peer = numbering.peer();
  std::size_t edges = 0;
  for (const auto numbers : reached) edges += numbers.size();
  // With this many edges for each vertex of the graph, finding the few that they miss would cost more than it saves.
  constexpr std::size_t edges_for_a_slot = 8;
  are_numbers_ = peer.count() == 1 || numbering.total() <= edges / edges_for_a_slot;
  if (!are_numbers_) {
    known_ = detail::RankedSet(numbering.total());
    for (const auto numbers : reached) {
      for (const std::uint32_t number : numbers) known_.insert(number);
    }
    for (std::size_t number = numbering.own().begin; number < numbering.own().end; ++number)
      known_.insert(static_cast<std::uint32_t>(number));
    numbers_ = known_.close();
  }
  for (int owner = 0; owner < peer.count(); ++owner) {
    const auto end = static_cast<std::uint32_t>(numbering.of(owner).end);
    firsts_.push_back(are_numbers_ ? end : known_.rank(end));
  }
  const std::vector<bool> know_all = peer.all_gather(are_numbers_);
  std::vector<Array<std::uint32_t>> asked = detail::ask_owners(numbering, numbers_);
  audiences_.resize(asked.size());
  for (int other = 0; other < peer.count(); ++other) {
    if (other != peer.index()) audiences_[other] = {know_all[other], std::move(asked[other])};
  }
}

}  // namespace bsp::graph
