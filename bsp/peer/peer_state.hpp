#pragma once

#include <chrono>
#include <string_view>

#include "bsp/peer/checkpointer.hpp"

namespace bsp::detail {

/// Owns the parts that stand behind a bsp::Peer, and takes them through the steps that concern several of them.
class PeerState {
 public:
  /// `mesh` and `status` must outlive this object.
  PeerState(const launch::Invitation& invitation, wire::JobSpec job, transport::Mesh& mesh, peer::Status& status);

  [[nodiscard]] const peer::Assignment& assignment() const { return assignment_; }
  peer::Metrics& metrics() { return metrics_; }
  peer::Communicator& communicator() { return communicator_; }
  peer::PeerInputs& inputs() { return inputs_; }
  peer::PeerOutputs& outputs() { return outputs_; }
  peer::Checkpointer& checkpointer() { return checkpointer_; }

  void end_superstep();
  void begin_round(int round);
  void show_progress(std::uint64_t done, std::uint64_t total);
  void explain_failure(std::string details) { status_.failure_details = std::move(details); }

  [[nodiscard]] bool has_debug_log() const { return static_cast<bool>(debug_log_); }
  void append_to_debug_log(std::string_view text) const;

  /// Waits for the other peers one last time, and hands the master all that it still lacks.
  void finish();

 private:
  /// Tests of recovery name a peer that kills itself at some point of the first attempt.
  void die_if_planned(bool is_the_point) const;
  wire::Profile take_profile();

  const peer::Assignment assignment_;
  peer::Status& status_;
  peer::Metrics metrics_;
  peer::Communicator communicator_;
  std::shared_ptr<shipping::MasterFiles> master_files_;
  peer::PeerInputs inputs_;
  peer::PeerOutputs outputs_;
  peer::Checkpointer checkpointer_;
  io::Descriptor debug_log_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace bsp::detail
