#pragma once

#include <string>

#include <bsp/detail/collective_parts.hpp>

#include "bsp/collective/layout.hpp"
#include "bsp/collective/router.hpp"

namespace bsp::collective {

/// Two peers made different calls at the same point of the job.
class Disagreement : public std::runtime_error {
 public:
  Disagreement(int blamed, const std::string& text) : std::runtime_error(text), peer(blamed) {}

  int peer;
};

/// The links between the members of one group, addressed by their index in it.
class Team {
 public:
  static constexpr std::uint64_t world_id = 0;

  /// `router` and `board` must outlive its use. All members give the same `id`, which no other group has.
  Team(Router& router, transport::LinkBoard& board, std::vector<int> peers, std::uint64_t id, std::string name)
      : router_(&router),
        board_(&board),
        layout_(std::move(peers), router.mesh().roster()),
        id_(id),
        name_(std::move(name)) {}

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] transport::Mesh& mesh() const { return router_->mesh(); }

  /// Notes the call that this member is in from now on, for errors and for the master.
  void enter(detail::CallSignature call, std::int64_t superstep) {
    call_ = call;
    superstep_ = superstep;
  }
  [[nodiscard]] const detail::CallSignature& call() const { return call_; }
  /// Throws Disagreement unless `member` is in the same call.
  void require_same_call(int member, detail::CallSignature theirs) const {
    if (theirs != call_) throw disagreement(member, theirs);
  }

  void send(int member, wire::Kind kind, detail::Packet packet);
  /// Sends a frame of a meeting, and empties the writer. What rides in it is counted by the two calls after this.
  void send_meeting_frame(int member, Writer& frame) {
    router_->send(layout_.peers[member], wire::Kind::barrier, id_, frame);
  }
  void count_payload_sent(int member, std::uint64_t bytes) {
    if (member != layout_.self) router_->payloads().count_sent(layout_.peers[member], bytes);
  }
  void count_payload_received(int member, std::uint64_t bytes) {
    if (member != layout_.self) router_->payloads().bytes_received += bytes;
  }

  /// Waits for the next packet of this kind from `member`. If that takes a while, the master is shown for whom.
  detail::Packet take(int member, wire::Kind kind);
  /// Returns that packet only if it has come already.
  std::optional<detail::Packet> try_take(int member, wire::Kind kind);
  /// Waits for any packet. Only a call that all members are known to have entered may do this, since the master
  /// cannot tell whom it waits for.
  void await_any() { router_->await_any(); }

 private:
  [[nodiscard]] Disagreement disagreement(int member, detail::CallSignature theirs) const;
  [[nodiscard]] std::string describe(detail::CallSignature call) const;

  Router* router_;
  transport::LinkBoard* board_;
  Layout layout_;
  std::uint64_t id_;
  std::string name_;
  detail::CallSignature call_;
  std::int64_t superstep_ = 0;
};

}  // namespace bsp::collective
