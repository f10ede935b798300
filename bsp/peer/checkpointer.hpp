#pragma once

#include <chrono>

#include <bsp/rounds.hpp>

#include "bsp/peer/checkpoint_parts.hpp"
#include "bsp/peer/communicator.hpp"
#include "bsp/peer/peer_inputs.hpp"
#include "bsp/peer/peer_outputs.hpp"

namespace bsp::peer {

/// Follows a peer through its rounds() loop: decides when a checkpoint is due, saves it, and restores it.
class Checkpointer {
 public:
  /// All arguments must outlive this object.
  Checkpointer(const Assignment& assignment, Communicator& communicator, PeerInputs& inputs, PeerOutputs& outputs,
               Metrics& metrics, CheckpointParts parts);

  [[nodiscard]] bool has_entered_loop() const { return has_entered_loop_; }

  /// Returns the types of the state in the checkpoint that this attempt starts from, if there is one.
  [[nodiscard]] std::optional<std::string> saved_state_types();

  /// Restores the checkpoint that this attempt starts from, if there is one, and returns the first round to run.
  int enter_loop(const detail::LoopState& state);
  /// Is called at the top of every later round, and saves a checkpoint if one is due.
  void reach(int round, const detail::LoopState& state);

 private:
  using Clock = std::chrono::steady_clock;

  struct Decision {
    bool is_due = true;
    std::int64_t rounds_to_next = 1;
  };

  [[nodiscard]] bool takes_checkpoints() const { return !assignment_.spec.checkpoints.directory.empty(); }
  void require_restartable() const;
  [[nodiscard]] Decision decide(int round) const;
  Decision agree(int round);
  void save(int round, const detail::LoopState& state);
  void restore(const detail::LoopState& state);

  const Assignment& assignment_;
  Communicator& communicator_;
  PeerInputs& inputs_;
  PeerOutputs& outputs_;
  Metrics& metrics_;
  CheckpointParts parts_;
  config::Interval interval_;

  bool has_entered_loop_ = false;
  /// The rounds at whose tops the peers will next decide, and last decided, whether a checkpoint is due.
  std::int64_t next_decision_ = 0;
  int last_decision_ = 0;
  Clock::time_point last_decision_time_;
  Clock::time_point last_checkpoint_time_;
};

}  // namespace bsp::peer
