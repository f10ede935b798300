// What the files of a checkpoint hold. These structs are a stored format: a change to one needs a new version.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <bsp/codec.hpp>

#include "bsp/checkpoint/entry.hpp"

namespace bsp::checkpoint {

/// What makes a job this job, and what its first attempt decided for all later ones.
struct Identity {
  /// Such as "--size" and "4096". A resumed job must agree on all.
  std::map<std::string, std::string> facts;
  std::vector<int> threads;
  std::uint64_t memory = 0;
  /// By name.
  std::map<std::string, std::vector<std::byte>> shared_values;

  auto fields() { return std::tie(facts, threads, memory, shared_values); }
};

/// Its existence commits a checkpoint.
struct Manifest {
  int round = 0;
  /// Tells its parts from those that another attempt wrote for the same round.
  std::uint64_t attempt = 0;
  std::vector<Seal> parts;
  /// How much of the journal it relies on.
  std::uint64_t journal_bytes = 0;

  auto fields() { return std::tie(round, attempt, parts, journal_bytes); }
};

/// The runtime's own counts, which add up over a whole job.
struct Tallies {
  std::int64_t messages_sent = 0;
  std::int64_t messages_received = 0;
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
  std::int64_t bytes_written = 0;
  std::int64_t records_read = 0;
  std::int64_t records_written = 0;
};

/// The first entry of a peer's part. The app's state follows, and then the inbox.
struct Progress {
  std::string state_types;
  std::uint64_t superstep = 0;
  std::map<std::string, std::int64_t, std::less<>> counters;
  Tallies tallies;
  /// For each input, the records read since it was last reopened.
  std::vector<std::uint64_t> positions;

  auto fields() { return std::tie(state_types, superstep, counters, tallies, positions); }
};

/// Labels a packet in the master's journal or in a peer's inbox.
struct Label {
  enum class Kind : std::uint8_t { messages, output, report, rollback };

  Kind kind = Kind::messages;
  int from = 0;
  std::uint64_t output = 0;
  /// The round of the sender's latest checkpoint, or the round that a rollback returns to.
  int round = 0;

  auto fields() { return std::tie(kind, from, output, round); }
};

/// An entry for the label, one for the body, and one for each attachment.
void write_packet(EntryWriter& file, Label label, const detail::Packet& packet);

/// Nothing if no whole packet is left.
std::optional<std::pair<Label, detail::Packet>> read_packet(EntryReader& file);

/// Nothing if the next entry is missing, or is no T.
template <class T>
std::optional<T> read_value(EntryReader& file) {
  try {
    const auto entry = file.next();
    return entry ? std::optional(detail::unpack<T>(std::span(*entry))) : std::nullopt;
  } catch (const Reader::DecodeError&) {
    return std::nullopt;
  }
}

std::filesystem::path part_path(const std::filesystem::path& directory, int round, std::uint64_t attempt, int peer);

}  // namespace bsp::checkpoint
