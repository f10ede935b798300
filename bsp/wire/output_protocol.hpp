// How the blocks of a matrix reach its file, and what the peers tell the master of those that they write themselves.
#pragma once

#include <bsp/codec.hpp>
#include <bsp/io/shape.hpp>

#include "io/store/store.hpp"

namespace bsp::wire {

/// Where a peer puts its blocks.
struct Route {
  enum class Kind : std::uint8_t {
    /// It sends them to the master, as a BlockWrite or a TypedBlockWrite. On all other routes it sends only Notices.
    master,
    /// It writes files of its own, in a directory.
    parts,
    /// It writes them to their places in one file that the hosts share.
    shared_file,
    /// It uploads parts of one object.
    upload,
  };

  Kind kind = Kind::master;
  /// The directory or the file.
  std::string place{};
  /// Counts from 0.
  int attempt = 0;
  /// For parts in a store, it tells those of this job from others beside them.
  std::string job{};
  /// The format has a checksum for each piece of its entries.
  bool wants_checksums = false;
  /// For an upload. The header goes in front of the first part.
  io::UploadId upload{};
  std::vector<std::byte> header{};

  auto fields() { return std::tie(kind, place, attempt, job, wants_checksums, upload, header); }
};

/// Each member is left empty unless it has something to say.
struct Notice {
  /// Blocks that the peer has written. In a directory or a shared file they are then on disk.
  std::vector<io::Block> blocks{};
  /// The name of the part that holds them, or the receipt for extent `number` of an upload.
  std::string text{};
  std::uint64_t number = 0;
  /// The checksums of consecutive pieces.
  std::uint64_t first_piece = 0;
  std::vector<std::uint64_t> checksums{};
  /// What the master must write for the peer: the entries of its one block, or those `ranges` of the bytes of an
  /// upload.
  Array<std::byte> entries{};
  std::vector<io::Range> ranges{};

  auto fields() { return std::tie(blocks, text, number, first_piece, checksums, entries, ranges); }
};

}  // namespace bsp::wire
