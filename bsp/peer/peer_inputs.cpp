#include "bsp/peer/peer_inputs.hpp"

#include <algorithm>

#include "bsp/os/resources.hpp"
#include "bsp/wire/declared.hpp"
#include "io/rows/records.hpp"

namespace bsp::peer {
namespace {

/// Peers on the master's host use the master's copies of the inputs.
input::Opener opener_for(const Assignment& peer, input::Opener::OtherHost other_host) {
  io::ReadOptions options = peer.settings.reading;
  options.threads = peer.spec.threads[peer.index] * static_cast<int>(peer.local_peers.size());
  options.note = nullptr;
  const bool beside_master = peer.host() == peer.spec.addresses.back().host;
  return {std::move(options), peer.spec.sources, beside_master ? std::nullopt : std::optional(std::move(other_host))};
}

}  // namespace

PeerInputs::PeerInputs(const Assignment& assignment, input::Opener::OtherHost other_host, Communicator& communicator,
                       Metrics& metrics)
    : assignment_(assignment),
      communicator_(communicator),
      tallies_(metrics.tallies()),
      opener_(opener_for(assignment, std::move(other_host))),
      splits_(assignment.spec.inputs.size()),
      matrices_(assignment.spec.inputs.size()) {}

std::size_t PeerInputs::find(const detail::Tag& tag) const {
  return wire::find_declared(assignment_.spec.inputs, tag, "input", "add_input");
}

InputSplit& PeerInputs::split(std::size_t input) {
  std::optional<InputSplit>& split = splits_[input];
  if (split) return *split;
  const wire::InputSpec& spec = assignment_.spec.inputs[input];
  const bool whole_lines = spec.declared.type == detail::type_name<LineInput>();
  return split.emplace(opener_, spec.files, assignment_.index, assignment_.count, whole_lines);
}

const detail::RawRecord* PeerInputs::next_record(const detail::Tag& tag) {
  const detail::RawRecord* record = split(tag).next();
  if (record != nullptr) ++tallies_.records_read;
  return record;
}

io::Matrix PeerInputs::matrix(const detail::Tag& tag) {
  const std::size_t input = find(tag);
  std::optional<io::Matrix>& matrix = matrices_[input];
  if (!matrix) matrix = opener_.open_matrix(assignment_.spec.inputs[input].files.front());
  return *matrix;
}

void PeerInputs::partition(const detail::Tag& tag, const NextRecord& next) {
  split(tag).reopen();
  const std::int64_t records_read = tallies_.records_read;
  send_to_owners(next);
  tallies_.records_read = records_read;  // The app has seen none of them yet.
  std::vector<detail::Bytes> owned;
  for (detail::Packet& packet : communicator_.complete({Collective::partition, 0, tag.hash}))
    owned.push_back(std::move(packet.body));
  split(tag).replace(std::move(owned));
}

void PeerInputs::send_to_owners(const NextRecord& next) {
  // The receiver counts a block against its budget only if the block is not tiny.
  const std::size_t block_bytes =
      std::clamp<std::uint64_t>(assignment_.memory.outbox / assignment_.count, 8 << 10, Outbox::packet_bytes);
  std::vector<Writer> blocks(assignment_.count);
  bool has_sent = false;
  const auto send_block = [&](int to) {
    has_sent = true;
    communicator_.contribute(to, blocks[to].take());
  };
  Writer key(Writer::Arrays::copied);
  Writer value(Writer::Arrays::copied);
  std::vector<std::byte> record;
  try {
    for (; const auto to = next(key, value); key.clear(), value.clear(), record.clear()) {
      io::rows::append_record(record, {key.bytes(), value.bytes()});
      blocks[*to].write_bytes(record.data(), record.size());
      if (blocks[*to].weight() >= block_bytes) send_block(*to);
    }
  } catch (...) {
    // The blocks that have left would be taken for part of the next collective.
    if (has_sent) communicator_.fail_from_now_on();
    throw;
  }
  for (int to = 0; to < assignment_.count; ++to) {
    if (blocks[to].weight() != 0) send_block(to);
  }
}

std::vector<std::uint64_t> PeerInputs::positions() const {
  std::vector<std::uint64_t> all;
  all.reserve(splits_.size());
  for (const auto& split : splits_) all.push_back(split ? split->position() : 0);
  return all;
}

void PeerInputs::seek(std::span<const std::uint64_t> positions) {
  for (std::size_t input = 0; input < std::min(splits_.size(), positions.size()); ++input) {
    if (splits_[input] || positions[input] != 0) split(input).seek(positions[input]);
  }
}

std::optional<std::uint64_t> PeerInputs::bytes_mapped() const {
  std::optional<std::uint64_t> total;
  for (const auto& matrix : matrices_) {
    if (matrix) total = total.value_or(0) + os::resident_bytes(matrix->place().data);
  }
  return total;
}

}  // namespace bsp::peer
