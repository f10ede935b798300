#pragma once

#include <string>
#include <string_view>

#include <bsp/collectives.hpp>

namespace bsp {

/// Some of a job's peers, with their own numbering and their own collectives. It is what MPI calls a communicator.
///
///     bsp::Group row = peer.world().split(peer.index() / width, peer.index() % width, "row");
///     const double row_total = row.all_reduce(mine, bsp::Sum{});
///
/// Groups work independently, so the rows of a grid need not wait for each other. Copies stand for the same group. A
/// group can be used for as long as its Peer, and only by the thread that is using that Peer.
///
/// A checkpoint does not hold groups. Make them before Peer::rounds(), where a restart makes them again.
class Group : public Collectives {
 public:
  /// Internal.
  explicit Group(std::shared_ptr<detail::GroupState> group) : Collectives(std::move(group)) {}

  /// A collective that divides this group. It returns the group of the members that gave the same `colour`.
  ///
  /// They are numbered by `key`, and those with equal keys keep their present order. `label` names the new group in
  /// errors, reports and traces: "row" and colour 2 give "row[2]".
  [[nodiscard]] Group split(int colour, int key = 0, std::string_view label = "");

  /// Returns the name that errors, reports and traces use. That of Peer::world() is "world".
  [[nodiscard]] const std::string& name() const;
  /// Returns the index among all peers of a member, as Peer::send() takes it. Throws MisuseError if there is no such
  /// member.
  [[nodiscard]] int peer(int member) const;
  /// Returns the number of hosts on which the members run.
  [[nodiscard]] int host_count() const;
  /// Returns this member's part of `total` items, in the way that Peer::split() divides them among all peers.
  [[nodiscard]] io::Range part(std::size_t total) const { return part_of(total, index()); }
};

}  // namespace bsp
