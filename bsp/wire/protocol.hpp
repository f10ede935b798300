// What the master and its peers say to each other.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <bsp/codec.hpp>
#include <bsp/config.hpp>
#include <bsp/io/shape.hpp>
#include <bsp/io/window.hpp>
#include <bsp/job.hpp>

#include "bsp/checkpoint/entry.hpp"
#include "bsp/wire/output_protocol.hpp"
#include "bsp/wire/profile.hpp"
#include "io/file_set.hpp"

namespace bsp::wire {

/// Where a process takes its data frames.
struct Address {
  /// Its socket. It is empty if all processes of the job use rings.
  std::string endpoint{};
  std::string host{};
  /// For the processes of its host, with --transport shm: the paths of its ring, and of the pipe that wakes it if it
  /// has a socket too.
  std::string ring{};
  std::string doorbell{};

  auto fields() { return std::tie(endpoint, host, ring, doorbell); }
};

/// A name that `prepare` declared, with the type that it had there.
struct Declared {
  std::string name;
  std::string type;
  std::uint64_t hash = 0;

  auto fields() { return std::tie(name, type, hash); }
};

/// A file that the processes of one host fill together. Those beside the master use its own, and others make their own.
struct HostFile {
  /// It is empty if there is no such file.
  std::string masters{};
  bool is_in_memory = false;

  auto fields() { return std::tie(masters, is_in_memory); }
};

/// What lets another host tell whether it has the master's file at the same path.
struct Stamp {
  /// Of the sizes, the times of modification, and a few samples. A faithful copy has the same.
  std::uint64_t contents = 0;
  /// Of the inodes and their times of change, which only the file itself has.
  std::uint64_t identity = 0;
};

/// What one path among the inputs has led to.
struct InputSource {
  std::string name;
  /// On a cluster it lists local files too, for the hosts that get them from the master.
  io::Listing listing;
  /// Set if it lies in a store.
  HostFile mirror{};

  auto fields() { return std::tie(name, listing, mirror); }
};

struct InputFile {
  enum class Format : std::uint8_t { text, records, matrix };

  /// As the user spelt it, for messages.
  std::string name;
  /// Its place among the job's sources, and its path in that source's listing.
  std::size_t source = 0;
  std::string path;
  /// Set if another host might see it.
  std::optional<Stamp> stamp;
  Format format = Format::text;
  /// The measure by which peers split it: its bytes, or for a matrix that is not stored as doubles, those of its
  /// doubles. Checkpoints rely on the same split in every release.
  std::uint64_t size = 0;
  /// The bytes that a peer maps.
  std::uint64_t mapped_size = 0;
  /// If those are not the bytes at `path`, this is where the master keeps them, for its own host.
  std::string copy;
  /// The memory that the master had free for making that copy. Other hosts get as much, and so make theirs alike.
  std::uint64_t memory_for_copy = 0;
  /// Set if the matrix is decoded on demand, into this file.
  HostFile chunks;
  /// Set if the copy or that file holds bare entries of `decoded_type`.
  std::optional<io::Shape> decoded;
  ElementType decoded_type = ElementType::f64;
  bool transposed = false;
  /// Set for a matrix that the job's caller has lent.
  std::optional<io::Window> window;
  bool one_dimensional = false;
  /// For a matrix that is not stored as rows of doubles: the file for those rows that are wanted as doubles.
  HostFile widened;
  /// What to read records as.
  std::string key_type;
  std::string value_type;

  auto fields() {
    return std::tie(name, source, path, stamp, format, size, mapped_size, copy, memory_for_copy, chunks, decoded,
                    decoded_type, transposed, window, one_dimensional, widened, key_type, value_type);
  }
};

struct InputSpec {
  Declared declared;
  std::vector<InputFile> files;

  auto fields() { return std::tie(declared, files); }
};

struct OutputSpec {
  Declared declared;
  /// Of a matrix output.
  io::Shape shape;
  ElementType type = ElementType::f64;
  /// Where the first entry lies in the master's file.
  std::uint64_t data_offset = 0;
  /// What the master did not hold when the attempt started.
  std::vector<io::Block> missing;
  Route route;

  auto fields() { return std::tie(declared, shape, type, data_offset, missing, route); }
};

struct SharedValue {
  Declared declared;
  std::vector<std::byte> bytes;
  /// A resumed job takes it over. Only the master needs to know, so it is not encoded.
  bool is_kept = true;

  auto fields() { return std::tie(declared, bytes); }
};

struct Checkpoints {
  /// Empty if there are none.
  std::string directory;
  /// Marks the parts that this attempt writes.
  std::uint64_t attempt = 0;
  /// The checkpoint to start from, or 0, the mark of its parts, and their seals.
  int round = 0;
  std::uint64_t written_by = 0;
  std::vector<checkpoint::Seal> parts;
  /// On a cluster, a file that this attempt has put in the folder. A host that cannot see it goes through the master.
  std::string landmark;

  auto fields() { return std::tie(directory, attempt, round, written_by, parts, landmark); }
};

/// All that `prepare` and the command line decided.
struct JobSpec {
  Config::Entries config;
  std::map<std::string, std::vector<std::string>> option_values;
  std::vector<InputSource> sources;
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;
  std::vector<SharedValue> values;
  int peers = 0;
  Checkpoints checkpoints;
  std::vector<int> threads;
  /// Each process's budget, once the inputs that lie in memory have had `input_memory`.
  std::uint64_t memory = 0;
  std::uint64_t input_memory = 0;
  /// Empty without --debug.
  std::string log_dir;
  /// The peers in order, then the master.
  std::vector<Address> addresses;
  /// Where the master serves its files to other hosts, if there are any.
  int file_port = 0;
  /// What the keys of the links are derived from. It is empty if they are not encrypted.
  std::vector<std::byte> link_secret;

  auto fields() {
    return std::tie(config, option_values, sources, inputs, outputs, values, peers, checkpoints, threads, memory,
                    input_memory, log_dir, addresses, file_port, link_secret);
  }
};

struct Failure {
  enum class Cause : std::uint8_t {
    exception,
    bad_input,
    /// `text` already names the peers at fault, who need not include the reporter.
    disagreement,
    /// Most often the echo of another process's death.
    lost_link,
  };

  Cause cause = Cause::exception;
  std::int64_t superstep = 0;
  /// The peer to blame.
  int peer = 0;
  std::string text;
  /// What the reporter has passed to Peer::explain_failure().
  std::string details{};

  auto fields() { return std::tie(cause, superstep, peer, text, details); }
};

/// A block of an f64 output. Journals store it, so its layout is fixed.
struct BlockWrite {
  io::Block block;
  Array<double> values;

  auto fields() { return std::tie(block, values); }
};

/// A block of an output of any other type. Journals store it too.
struct TypedBlockWrite {
  io::Block block;
  Array<std::byte> entries;

  auto fields() { return std::tie(block, entries); }
};

/// A peer's last words to the collector.
struct Summary {
  std::int64_t supersteps = 0;
  Counters counters;
  std::vector<std::string> keys_read;
  std::uint64_t peak_memory = 0;
  BarrierTime barriers;
  Profile profile;

  auto fields() { return std::tie(supersteps, counters, keys_read, peak_memory, barriers, profile); }
};

}  // namespace bsp::wire
