#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <bsp/detail/combiners.hpp>
#include <bsp/detail/tag.hpp>

#include "bsp/checkpoint/contents.hpp"
#include "bsp/peer/exchange.hpp"

namespace bsp::peer {

/// The messages that a peer has sent in this superstep, by channel and destination.
class Outbox {
 public:
  Outbox(Exchange& exchange, int peers, checkpoint::Tallies& tallies)
      : exchange_(&exchange), peers_(peers), tallies_(&tallies) {}

  /// The reference lasts as long as the outbox. Throws MisuseError if the name is open with another type.
  detail::OpenChannel& open(const detail::Tag& tag);

  /// Sends a full lane on its way.
  void flush(int to, const detail::Tag& tag);
  /// Adds all that is left to the sync that follows.
  void flush_all();

  /// Throws MisuseError if a message still waits for a sync. `then` is what the peer did next, such as "finished".
  void require_delivered(std::string_view then);

 private:
  struct Channel {
    std::string name;
    std::string_view type;
    std::uint64_t hash = 0;
    detail::OpenChannel open;
    bool sent_ahead = false;
  };

  void label(std::uint64_t name_hash, const Channel& channel, detail::Lane& lane);

  Exchange* exchange_;
  int peers_;
  checkpoint::Tallies* tallies_;
  /// By the hash of the name.
  std::map<std::uint64_t, Channel> channels_;
};

}  // namespace bsp::peer
