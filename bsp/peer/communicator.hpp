#pragma once

#include <exception>
#include <map>
#include <vector>

#include "bsp/peer/assignment.hpp"
#include "bsp/peer/group_state.hpp"
#include "bsp/peer/master_link.hpp"
#include "bsp/peer/metrics.hpp"
#include "bsp/peer/outbox.hpp"
#include "bsp/wire/mailbox.hpp"

namespace bsp::peer {

/// All that a peer sends and receives: messages, collectives, and packets for the master.
///
/// Once a call that talks to another process has failed, every later one throws the same error. An app that catches
/// the error therefore cannot carry on with messages missing.
class Communicator {
 public:
  /// Joins the mesh. All arguments must outlive this object.
  Communicator(const Assignment& assignment, transport::Mesh& mesh, Status& status, Metrics& metrics);

  [[nodiscard]] std::int64_t superstep() const { return superstep_; }

  // Messages.

  detail::OpenChannel& open_channel(const detail::Tag& tag) { return outbox_.open(tag); }
  void make_room_in_lane(int to, const detail::Tag& tag);
  /// Sends all messages, waits for every peer, and replaces the inbox.
  void sync();
  [[nodiscard]] const wire::Mailbox& inbox() const { return inbox_; }
  std::vector<detail::Batch> take_messages(const detail::Tag& tag) { return inbox_.take(tag); }
  /// Throws MisuseError if a message still waits for a sync. `then` is what the peer did next, such as "finished".
  void require_delivered(std::string_view then) const { outbox_.require_delivered(then); }
  /// Returns to the superstep and the inbox of a checkpoint.
  void restore(std::uint64_t superstep, wire::Mailbox inbox);

  // The app's collectives.

  [[nodiscard]] const std::shared_ptr<detail::GroupState>& world() const { return world_; }
  std::shared_ptr<detail::GroupState> make_group(std::vector<int> peers, std::uint64_t id, std::string name);
  /// Runs `step`, which does this member's part in `call` and returns the ValueSize for the profile.
  template <class Step>
  void take_part(detail::GroupState& group, detail::CallSignature call, Step step);
  /// Throws MisuseError inside take_part(), where a fold or a codec must not start another call.
  void require_no_call() const;
  [[nodiscard]] std::uint64_t memory_for_folds() const { return memory_for_folds_; }

  // The runtime's own collectives, which all peers make.

  /// Sends a packet as part of the next collective.
  void contribute(int to, detail::Packet packet);
  /// Waits until every peer has made the same call. Returns what was sent here, by sender and then in sending order.
  std::vector<detail::Packet> complete(detail::CallSignature call);
  /// Makes every later call throw the exception that is being handled, and has the master told of it soon.
  void fail_from_now_on();

  // The master.

  void send_to_master(wire::Kind kind, std::size_t number, const detail::Packet& packet);
  /// Waits until the master has committed the checkpoint of `round`.
  void await_commit(int round);

  // Memory.

  Buffer<std::byte> allocate(std::size_t bytes) { return mesh_.allocate(bytes); }
  [[nodiscard]] const std::shared_ptr<detail::Workspace>& workspace() const { return workspace_; }
  [[nodiscard]] std::uint64_t bytes_spilled() const { return mesh_.bytes_spilled() + workspace_->bytes_spilled; }

  // The profile.

  /// Ends a superstep of the profile, if one is being recorded.
  void record_superstep();
  /// Returns the bytes that were sent to each other process, with the master after the peers.
  [[nodiscard]] std::map<int, std::uint64_t> traffic() const;

 private:
  /// Runs a step that talks to other processes. It times the step, and remembers its failure.
  template <class Step>
  Metrics::Period communicate(Step step);
  /// The same for a step that makes `call` together with the other members of a group.
  template <class Step>
  Metrics::Period meet(detail::GroupState& group, detail::CallSignature call, Step step);

  /// Once a loop has shown that it makes large results, their memory is kept from one call to the next.
  void note_result(const collective::Team& team, ValueSize size);

  int master_;
  transport::Mesh& mesh_;
  Status& status_;
  Metrics& metrics_;
  collective::Router router_;
  std::shared_ptr<detail::GroupState> world_;
  std::uint64_t memory_for_folds_;
  std::uint64_t working_memory_;
  int large_results_ = 0;
  std::uint64_t largest_result_ = 0;
  std::shared_ptr<detail::Workspace> workspace_;
  Outbox outbox_;
  wire::Mailbox inbox_;
  std::int64_t superstep_ = 0;
  std::uint64_t world_calls_ = 0;
  std::uint64_t calls_ = 0;
  bool is_in_call_ = false;
  std::uint64_t bytes_to_master_ = 0;
  std::exception_ptr failure_;
};

template <class Step>
Metrics::Period Communicator::communicate(Step step) {
  if (failure_) std::rethrow_exception(failure_);
  require_no_call();
  is_in_call_ = true;
  status_.waiting.store(true, std::memory_order_relaxed);
  const auto start = metrics_.now();
  try {
    step();
  } catch (...) {
    is_in_call_ = false;
    fail_from_now_on();
    throw;
  }
  const Metrics::Period period{start, metrics_.now() - start};
  metrics_.add_time_communicating(period.length);
  status_.waiting.store(false, std::memory_order_relaxed);
  is_in_call_ = false;
  return period;
}

template <class Step>
Metrics::Period Communicator::meet(detail::GroupState& group, detail::CallSignature call, Step step) {
  const auto bytes_moved = [&] { return router_.traffic().bytes_sent + router_.traffic().bytes_received; };
  const std::uint64_t moved_before = bytes_moved();
  const Metrics::Period period = communicate([&] {
    group.team.enter(call, superstep_);
    if (&group == world_.get()) status_.world_calls.store(++world_calls_, std::memory_order_relaxed);
    status_.calls.store(++calls_, std::memory_order_relaxed);
    step();
  });
  metrics_.count_call(period.length, bytes_moved() - moved_before);
  return period;
}

template <class Step>
void Communicator::take_part(detail::GroupState& group, detail::CallSignature call, Step step) {
  const wire::Traffic before = router_.traffic();
  ValueSize size;
  const Metrics::Period period = meet(group, call, [&] { size = step(); });
  if (size.bytes >= 4096) note_result(group.team, size);
  if (metrics_.is_recording()) metrics_.record_call(group.team, size, period, before, router_.traffic());
}

}  // namespace bsp::peer
