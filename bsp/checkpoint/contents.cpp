#include "bsp/checkpoint/contents.hpp"

#include <fmt/format.h>

namespace bsp::checkpoint {

void write_packet(EntryWriter& file, Label label, const detail::Packet& packet) {
  file.append(detail::flatten(std::pair(label, packet.attachments.size())));
  file.append(packet.body);
  for (const detail::Bytes& attachment : packet.attachments) file.append(attachment);
}

std::optional<std::pair<Label, detail::Packet>> read_packet(EntryReader& file) {
  const auto head = read_value<std::pair<Label, std::size_t>>(file);
  auto entry = head ? file.next() : std::nullopt;
  if (!entry) return std::nullopt;
  detail::Packet packet{*std::move(entry), {}};
  while (packet.attachments.size() < head->second) {
    entry = file.next();
    if (!entry) return std::nullopt;
    packet.attachments.push_back(*std::move(entry));
  }
  return std::pair(head->first, std::move(packet));
}

std::filesystem::path part_path(const std::filesystem::path& directory, int round, std::uint64_t attempt, int peer) {
  return directory / fmt::format("round-{}.{:016x}.peer-{}", round, attempt, peer);
}

}  // namespace bsp::checkpoint
