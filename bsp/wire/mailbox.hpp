// Batches of messages on the wire, and at rest.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include <bsp/detail/tag.hpp>
#include <bsp/messages.hpp>

namespace bsp::wire {

/// Ends the body of a batch, so that a lane becomes a packet with no copy.
struct BatchLabel {
  std::uint64_t name_hash = 0;
  std::uint64_t hash = 0;
  std::uint64_t count = 0;
};

/// Sorts batches by channel.
class Mailbox {
 public:
  /// `packet` ends in a BatchLabel. Batches must be added by sender, then in sending order.
  void add(int from, detail::Packet packet);
  void clear();

  /// Throws MisuseError if any sender gave the name another type. `kind` is the user's word for what `tag` names.
  [[nodiscard]] std::shared_ptr<const detail::Mail> find(const detail::Tag& tag, std::string_view kind) const;
  /// Removes the batches of a channel and returns them. Until clear(), looking for that channel throws MisuseError.
  std::vector<detail::Batch> take(const detail::Tag& tag);
  /// Gives each batch as `add` took it, in an order in which it can be added again.
  void for_each(const std::function<void(int from, const detail::Packet&)>& visit) const;
  [[nodiscard]] std::size_t message_count() const { return message_count_; }

 private:
  struct Slot {
    std::uint64_t name_hash;
    std::uint64_t hash;
    std::shared_ptr<detail::Mail> mail;
  };

  std::vector<Slot> slots_;
  /// The hashes of the channels that have been taken.
  std::vector<std::uint64_t> taken_;
  std::size_t message_count_ = 0;
};

}  // namespace bsp::wire
