#include "bsp/collective/layout.hpp"

#include <algorithm>
#include <map>

#include "bsp/collective/sizes.hpp"

namespace bsp::collective {

void Division::add(int set) {
  if (set == size()) sets_.emplace_back();
  sets_[set].push_back(static_cast<int>(set_of_.size()));
  set_of_.push_back(set);
}

int Division::largest() const {
  return static_cast<int>(std::ranges::max_element(sets_, {}, [](const auto& set) { return set.size(); })->size());
}

Layout::Layout(std::vector<int> members, const transport::Roster& roster)
    : peers(std::move(members)),
      count(static_cast<int>(peers.size())),
      self(static_cast<int>(std::ranges::find(peers, roster.self) - peers.begin())) {
  std::map<std::string_view, int> host_numbers;
  Division runs;
  for (int member = 0; member < count; ++member) {
    hosts.add(host_numbers.try_emplace(roster.addresses[peers[member]].host, hosts.size()).first->second);
    const bool continues_run = member > 0 && hosts.set_of(member) == hosts.set_of(member - 1);
    runs.add(runs.size() - (continues_run ? 1 : 0));
  }
  for (int member = 0; member < count; ++member) {
    // Two members exchange one frame each way at once, where a hub would answer only after it had heard.
    const int circle_on_one_host = count <= 2 ? member : member / circle_members;
    circles.add(hosts.size() > 1 ? hosts.set_of(member) : circle_on_one_host);
    stages.add(folds_by_runs(count, runs.size()) ? runs.set_of(member) : 0);
  }
}

}  // namespace bsp::collective
