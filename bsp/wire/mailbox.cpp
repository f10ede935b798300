#include "bsp/wire/mailbox.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <bsp/error.hpp>

namespace bsp::wire {

void Mailbox::add(int from, detail::Packet packet) {
  if (packet.body.size() < sizeof(BatchLabel)) Reader::fail();
  const std::size_t size = packet.body.size() - sizeof(BatchLabel);
  const auto label = detail::unpack<BatchLabel>(std::span(packet.body).subspan(size));
  if (label.count == 0) Reader::fail();
  packet.body = std::move(packet.body).slice(0, size);

  auto slot = std::ranges::find(slots_, label.hash, &Slot::hash);
  if (slot == slots_.end()) slot = slots_.insert(slot, {label.name_hash, label.hash, std::make_shared<detail::Mail>()});
  slot->mail->batches.push_back({from, label.count, std::move(packet)});
  slot->mail->count += label.count;
  message_count_ += label.count;
}

void Mailbox::for_each(const std::function<void(int, const detail::Packet&)>& visit) const {
  for (const Slot& slot : slots_) {
    for (const detail::Batch& batch : slot.mail->batches) {
      const detail::Bytes& body = batch.packet.body;  // Its label still lies behind it.
      visit(batch.from, {{body.storage(), {body.data(), body.size() + sizeof(BatchLabel)}}, batch.packet.attachments});
    }
  }
}

void Mailbox::clear() {
  // A channel that is in use keeps its memory, unless the app still holds its messages.
  std::erase_if(slots_, [](const Slot& slot) { return slot.mail->count == 0 || slot.mail.use_count() != 1; });
  for (const Slot& slot : slots_) {
    slot.mail->batches.clear();
    slot.mail->count = 0;
  }
  taken_.clear();
  message_count_ = 0;
}

std::vector<detail::Batch> Mailbox::take(const detail::Tag& tag) {
  std::vector<detail::Batch> batches = find(tag, "channel")->batches;
  std::erase_if(slots_, [&](const Slot& slot) { return slot.hash == tag.hash; });
  taken_.push_back(tag.hash);
  return batches;
}

std::shared_ptr<const detail::Mail> Mailbox::find(const detail::Tag& tag, std::string_view kind) const {
  static const auto no_mail = std::make_shared<const detail::Mail>();
  if (std::ranges::find(taken_, tag.hash) != taken_.end())
    throw MisuseError(fmt::format("channel \"{}\" is read again, but stream() has taken its messages", tag.name));
  std::shared_ptr<const detail::Mail> found;
  for (const Slot& slot : slots_) {
    if (slot.name_hash != tag.name_hash || slot.mail->count == 0) continue;
    if (slot.hash != tag.hash) {
      throw MisuseError(fmt::format("{} \"{}\" is read as {}, but peer {} sent another type under that name", kind,
                                    tag.name, tag.type, slot.mail->batches.front().from));
    }
    found = slot.mail;
  }
  return found ? found : no_mail;
}

}  // namespace bsp::wire
