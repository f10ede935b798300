#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <bsp/detail/combiners.hpp>
#include <bsp/detail/tag.hpp>

#include "bsp/peer/exchange.hpp"

namespace bsp::peer {

/// The messages that a peer has sent in this superstep, by channel and destination.
class Outbox {
 public:
  Outbox(Exchange& exchange, int peers) : exchange_(&exchange), peers_(peers) {}

  /// The reference lasts as long as the outbox. Throws MisuseError if the name is open with another type.
  detail::OpenChannel& open(const detail::Tag& tag);

  /// Sends a full lane on its way.
  void flush(int to, const detail::Tag& tag);
  /// Adds all that is left to the sync that follows.
  void flush_all();

  /// Throws MisuseError if a message still waits for a sync.
  void require_delivered();

  [[nodiscard]] std::int64_t messages_sent() const { return messages_sent_; }
  [[nodiscard]] std::int64_t bytes_sent() const { return bytes_sent_; }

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
  /// By the hash of the name.
  std::map<std::uint64_t, Channel> channels_;
  std::int64_t messages_sent_ = 0;
  std::int64_t bytes_sent_ = 0;
};

}  // namespace bsp::peer
