#pragma once

#include "bsp/collective/meeting.hpp"

namespace bsp::peer {
class Communicator;
}

namespace bsp::detail {

/// Where a group's values are encoded. Only a member on the same host can use shared memory, and the heap is quicker to
/// get.
class EncoderMemory final : public LargeBuffers {
 public:
  explicit EncoderMemory(const collective::Team& team) : team_(&team) {}

  Buffer<std::byte> allocate(std::size_t size) override {
    const collective::Layout& layout = team_->layout();
    return layout.hosts.around(layout.self).size() > 1 ? team_->mesh().allocate(size) : heap_buffer(size);
  }

 private:
  const collective::Team* team_;
};

/// What stands behind a bsp::Group and its copies. It may outlive the communicator, but then it must not be used.
class GroupState {
 public:
  GroupState(peer::Communicator& owner, collective::Team members) : communicator(owner), team(std::move(members)) {}
  GroupState(const GroupState&) = delete;
  GroupState& operator=(const GroupState&) = delete;

  peer::Communicator& communicator;
  collective::Team team;
  collective::Meeting meeting{team};
  EncoderMemory encoder_memory{team};
  /// This member's value in the present call.
  Writer encoder{encoder_memory};
  /// The number of split() calls so far.
  std::uint64_t splits = 0;
};

}  // namespace bsp::detail
