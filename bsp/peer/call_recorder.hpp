#pragma once

#include <map>

#include "bsp/collective/team.hpp"
#include "bsp/wire/profile.hpp"

namespace bsp::peer {

/// What the cost model needs to know of the value in a collective. See CollectiveCall.
struct ValueSize {
  std::uint64_t bytes = 0;
  bool is_plain = false;
};

/// Sums up a peer's collectives by group, and lists the first ones for the trace, in bounded memory.
class CallRecorder {
 public:
  explicit CallRecorder(int peers);

  /// Adds the call that `team` has just made. The traffic is the peer's whole, before the call and after it.
  void add(const collective::Team& team, ValueSize size, double start, double seconds, const wire::Traffic& before,
           const wire::Traffic& after);
  void move_to(wire::Profile& profile);

 private:
  std::size_t most_entries_;
  std::map<std::uint64_t, std::uint32_t> position_by_id_;
  std::vector<wire::GroupUse> groups_;
  std::vector<wire::CallSpan> spans_;
};

}  // namespace bsp::peer
