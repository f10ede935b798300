#pragma once

#include <map>
#include <optional>
#include <vector>

#include "bsp/config/settings.hpp"
#include "bsp/wire/heartbeat.hpp"

namespace bsp::master {

/// Compares what the peers say of their links, and so finds the two ways in which peers that are all alive can wait
/// for ever: for one another, or for frames that the network does not deliver.
class LinkWatch {
 public:
  explicit LinkWatch(int peers) : peers_(peers) {}

  /// Takes the news in a heartbeat. `elapsed` is the time since that peer's last one.
  void heard(int peer, const wire::LinkNews& news, config::Seconds elapsed);

  /// Throws JobError if some peers each wait for the next. It cannot be wrong, so it needs no timeout.
  void require_no_cycle() const;

  struct Silence {
    int from;
    int to;
  };
  /// Returns the links on which a frame has been under way for `patience`, while its receiver was ready for it.
  [[nodiscard]] std::vector<Silence> silent_links(config::Seconds patience) const;

  /// Returns the peer at the end of the chain of stalls that begins at `peer`, if that is in a smaller group.
  [[nodiscard]] std::optional<int> awaited_in_group(int peer) const;

 private:
  /// The link from one peer to another, as the two ends have last described it.
  struct Link {
    std::uint32_t sent = 0;
    std::uint32_t received = 0;
  };

  struct PeerLinks {
    std::optional<wire::Stall> stall;
    std::uint64_t empty_waits = 0;
    /// By sender.
    std::map<int, Link> incoming;
    /// For the senders that have a frame under way: how long this peer has waited with nothing from them.
    std::map<int, config::Seconds> overdue;
  };

  /// A peer whose heartbeats have paused was stopped or cut off, so its links were not to blame for that time.
  void forgive(int peer);
  /// Returns the peer that `peer` is stalled on, if all that it has sent has come and was not enough.
  [[nodiscard]] std::optional<int> surely_awaited(int peer) const;
  [[noreturn]] void report_cycle(int start) const;

  std::vector<PeerLinks> peers_;
};

}  // namespace bsp::master
