#include "name_table.hpp"

#include <numeric>

#include <bsp/folds.hpp>

namespace bsp::graph::detail {
namespace {

/// A name, and where it came from.
struct Sighting {
  std::string_view name;
  std::uint32_t sender;
  std::uint32_t position;
};

/// Returns the least name of each peer's run but the first, from an even sample of what each has read.
std::vector<std::string> choose_splitters(Peer& peer, const std::vector<Sighting>& sorted) {
  constexpr std::size_t samples_for_a_peer = 64;
  std::vector<std::string> samples;
  for (std::size_t at = 0; at < sorted.size(); at += sorted.size() / samples_for_a_peer + 1)
    samples.emplace_back(sorted[at].name);
  std::vector<std::string> all;
  for (const auto& some : peer.gather(0, samples)) all.insert(all.end(), some.begin(), some.end());
  std::ranges::sort(all);
  std::vector<std::string> splitters;
  for (int run = 1; run < peer.count() && !all.empty(); ++run)
    splitters.push_back(all[all.size() * run / peer.count()]);
  return peer.broadcast(0, splitters);
}

}  // namespace

std::uint32_t NameTable::intern(std::string_view name) {
  if (2 * names_.size() >= slots_.size()) grow();
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
  for (std::size_t probe = hash;; ++probe) {
    Slot& slot = slots_[probe & (slots_.size() - 1)];
    if (slot.entry == 0) {
      if (names_.size() + 2 >= UINT32_MAX) throw InputError("a graph has at most 2^32 - 2 vertices");
      names_.push_back(name);
      slot = {hash, static_cast<std::uint32_t>(names_.size())};
      return slot.entry - 1;
    }
    if (slot.hash == hash && names_[slot.entry - 1] == name) return slot.entry - 1;
  }
}

void NameTable::grow() {
  for (const Slot slot : std::exchange(slots_, LargeVector<Slot>(std::max<std::size_t>(2 * slots_.size(), 1024)))) {
    if (slot.entry == 0) continue;
    std::size_t probe = slot.hash;
    while (slots_[probe & (slots_.size() - 1)].entry != 0) ++probe;
    slots_[probe & (slots_.size() - 1)] = slot;
  }
}

SortedNames::SortedNames(Peer& peer, const Texts& read) : ids_(read.size()) {
  std::vector<Sighting> own(read.size());
  for (std::uint32_t number = 0; number < own.size(); ++number) own[number] = {read[number], 0, number};
  std::ranges::sort(own, {}, &Sighting::name);
  const std::vector<std::string> splitters = choose_splitters(peer, own);
  std::vector<Texts> runs(static_cast<std::size_t>(peer.count()));
  std::size_t to = 0;
  for (const Sighting& sighting : own) {
    while (to < splitters.size() && splitters[to] <= sighting.name) ++to;
    runs[to].push_back(sighting.name);
  }
  runs = peer.all_to_all(std::move(runs));

  std::vector<Sighting> all;
  std::vector<std::vector<VertexId>> replies;
  for (std::uint32_t sender = 0; sender < runs.size(); ++sender) {
    for (std::uint32_t at = 0; at < runs[sender].size(); ++at) all.push_back({runs[sender][at], sender, at});
    replies.emplace_back(runs[sender].size());
  }
  std::ranges::stable_sort(all, {}, &Sighting::name);  // A merge sort, which makes use of the sorted runs.
  for (const Sighting& sighting : all) {
    if (run_.size() == 0 || run_[run_.size() - 1] != sighting.name) run_.push_back(sighting.name);
    replies[sighting.sender][sighting.position] = run_.size() - 1;
  }
  first_ = peer.exclusive_scan(run_.size(), Sum{}).value_or(0);
  for (std::vector<VertexId>& reply : replies) {
    for (VertexId& id : reply) id += first_;
  }
  auto next = own.begin();
  for (const std::vector<VertexId>& reply : peer.all_to_all(std::move(replies))) {
    for (const VertexId id : reply) ids_[next++->position] = id;
  }
}

Texts SortedNames::take_own(Peer& peer, std::span<const VertexId> boundaries) const {
  std::vector<Texts> outgoing(static_cast<std::size_t>(peer.count()));
  std::size_t to = 0;
  for (std::size_t at = 0; at < run_.size(); ++at) {
    while (to < boundaries.size() && boundaries[to] <= first_ + at) ++to;
    outgoing[to].push_back(run_[at]);
  }
  Texts own;
  for (const Texts& some : peer.all_to_all(std::move(outgoing))) {
    for (std::size_t at = 0; at < some.size(); ++at) own.push_back(some[at]);
  }
  return own;
}

}  // namespace bsp::graph::detail
