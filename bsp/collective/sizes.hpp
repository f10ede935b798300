// The thresholds by which collectives choose their ways. The algorithms and the cost model both take them from here.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "bsp/transport/carrier.hpp"

namespace bsp::collective {

/// What is passed along a chain goes in pieces of one frame, so that all its links work at once.
inline constexpr std::size_t piece_bytes = transport::Carrier::most_payload_bytes;

/// On one host, this many members meet through one hub.
inline constexpr int circle_members = 8;

/// Up to this size a packet for one member rides in the frames of a meeting. It is copied at each hop, and a frame
/// holds the notes of many members, so large groups carry less.
constexpr std::size_t most_note_bytes(int members) { return static_cast<std::size_t>(std::max(256, 8192 / members)); }

inline constexpr std::size_t most_announced_bytes = 8000;

/// Returns true if a value that every member gets rides there too, when `speakers` of them announce one.
constexpr bool is_announced(std::uint64_t bytes, int speakers) {
  return bytes <= 256 || (bytes <= most_announced_bytes && bytes * static_cast<std::uint64_t>(speakers) <= 32768);
}

/// Returns true if a fold passes from host to host, with each run of neighbours on one host adding its values. That
/// pays only if the runs are long enough to save traffic.
constexpr bool folds_by_runs(int members, int runs) { return runs > 1 && 2 * runs <= members; }

/// A broadcast goes from host to host along a chain once it has enough pieces to fill that, and otherwise down a tree.
constexpr int broadcast_fan_out(std::uint64_t bytes, int hosts) {
  return bytes / piece_bytes >= static_cast<std::uint64_t>(hosts) ? 1 : 2;
}

/// How the entries of a fold are cut into chunks, each of which one member of a stage folds.
struct Chunking {
  /// The shared memory that a member uses for one fold, unless its budget is small.
  static constexpr std::uint64_t most_memory = std::uint64_t{32} << 20;

  /// `stage_members` is the size of the largest stage.
  Chunking(std::uint64_t bytes, std::size_t entry_bytes, int stage_members, bool crosses_hosts, std::uint64_t memory) {
    const auto members = static_cast<std::uint64_t>(stage_members);
    // Small chunks stay in the cache, but each costs a frame from every member of the stage.
    const std::uint64_t largest =
        crosses_hosts ? piece_bytes : std::clamp<std::uint64_t>(members << 15, piece_bytes, 1 << 20);
    const std::uint64_t even_share = (bytes + members - 1) / members;
    const std::uint64_t wanted = std::clamp<std::uint64_t>(std::min(even_share, memory / (2 * members)), 4096, largest);
    chunk_bytes = (wanted + entry_bytes - 1) / entry_bytes * entry_bytes;
    chunks = (bytes + chunk_bytes - 1) / chunk_bytes;
    // A network needs enough under way to keep every link of the chain busy.
    const std::uint64_t useful = crosses_hosts ? chunks : std::min(chunks, std::max<std::uint64_t>(8, 2 * members));
    window = std::clamp<std::uint64_t>(memory / chunk_bytes, 1, std::max<std::uint64_t>(useful, 1));
  }

  std::size_t chunk_bytes;
  std::size_t chunks;
  /// The number of chunks that can be under way at once.
  std::size_t window;
};

}  // namespace bsp::collective
