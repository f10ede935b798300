#pragma once

#include "bsp/collective/meeting.hpp"

namespace bsp::peer {
class Communicator;
}

namespace bsp::detail {

/// What stands behind a bsp::Group and its copies. It may outlive the communicator, but then it must not be used.
class GroupState final : private LargeBuffers {
 public:
  GroupState(peer::Communicator& owner, collective::Team members) : communicator(owner), team(std::move(members)) {}
  GroupState(const GroupState&) = delete;
  GroupState& operator=(const GroupState&) = delete;

  peer::Communicator& communicator;
  collective::Team team;
  collective::Meeting meeting{team};
  /// This member's value in the present call.
  Writer encoder{static_cast<LargeBuffers&>(*this)};
  /// The number of split() calls so far.
  std::uint64_t splits = 0;

 private:
  /// Only a member on the same host can use shared memory, and the heap is quicker to get.
  Buffer<std::byte> allocate(std::size_t size) override {
    const collective::Layout& layout = team.layout();
    return layout.hosts.around(layout.self).size() > 1 ? team.mesh().allocate(size) : heap_buffer(size);
  }
};

}  // namespace bsp::detail
