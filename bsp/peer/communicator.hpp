#pragma once

#include <exception>
#include <map>
#include <vector>

#include "bsp/peer/assignment.hpp"
#include "bsp/peer/exchange.hpp"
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

  [[nodiscard]] std::int64_t superstep() const { return static_cast<std::int64_t>(exchange_.superstep()); }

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

  // Collectives.

  /// Sends a packet as part of the next collective, which must be a `call`.
  void contribute(CallSignature::Call call, int to, detail::Packet packet);
  /// Waits until every peer has made the same call. Returns what was sent here, by sender and then in sending order.
  std::vector<detail::Packet> complete(CallSignature signature);
  /// Returns `packet` with its large parts in shared memory, so that several receivers on this host need one copy.
  detail::Packet share(detail::Packet packet) { return mesh_.share(std::move(packet)); }
  /// Makes every later call throw the exception that is being handled.
  void fail_from_now_on() { failure_ = std::current_exception(); }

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
  void communicate(Step step);
  std::span<transport::Delivery> run_exchange(CallSignature signature);

  int master_;
  transport::Mesh& mesh_;
  Status& status_;
  Metrics& metrics_;
  Exchange exchange_;
  std::shared_ptr<detail::Workspace> workspace_;
  Outbox outbox_;
  wire::Mailbox inbox_;
  std::uint64_t bytes_to_master_ = 0;
  std::exception_ptr failure_;
};

}  // namespace bsp::peer
