// The framework's own keys and flags. conf/bsp-default.xml holds their defaults and meanings.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <bsp/config.hpp>
#include <bsp/options.hpp>

#include "bsp/config/file_settings.hpp"

namespace bsp::config {

using Seconds = std::chrono::duration<double>;

inline constexpr int most_peers = 4096;
inline constexpr std::uint64_t least_memory = std::uint64_t{16} << 20;

inline const std::vector<std::string> launchers{"local", "slurm", "mpirun", "ssh", "external"};

/// The key's value, cut into words as a shell would, with nothing expanded. Throws InputError.
std::vector<std::string> words(const Config& config, std::string_view key);

/// A number of rounds, or else a time.
struct Interval {
  int rounds = 0;
  Seconds time{};
};

/// The position of the key's value among `choices`, in any letter case. Throws InputError.
std::size_t choice(const Config& config, std::string_view key, const std::vector<std::string>& choices);

/// Who writes a matrix that goes to one file.
enum class OutputWriter : std::uint8_t { automatic, master, peers };

/// The checked values of the framework's keys.
struct Settings {
  /// Throws InputError.
  explicit Settings(const Config& config);

  std::optional<int> peers;
  std::optional<int> threads;
  std::optional<std::uint64_t> memory;
  std::optional<int> output_threads;
  OutputWriter output_writer;
  std::uint64_t output_commit_bytes;
  io::ReadOptions reading;
  io::WriteOptions writing;
  std::filesystem::path scratch_dir;

  bool uses_rings;
  bool force_tcp;
  bool shared_memory;
  bool encrypt;
  std::string compression;
  std::string interface;
  std::uint64_t window_bytes;
  int max_attempts;
  std::filesystem::path checkpoint_dir;
  std::optional<Interval> checkpoint_interval;
  bool resume;
  /// The peer that a test kills in the first attempt, and when.
  std::optional<int> kill_peer;
  std::optional<std::int64_t> kill_superstep;
  std::optional<int> kill_round;
  /// The number of hosts that a test has the peers behave as if they ran on.
  std::optional<int> pretended_hosts;

  /// Each is absent if switched off.
  std::optional<Seconds> start_timeout;
  std::optional<Seconds> heartbeat_timeout;
  std::optional<Seconds> superstep_timeout;
  std::optional<Seconds> straggler_notice;

  bool debug;
  bool quiet;
  std::optional<int> debug_peer;
  /// The words to put before a peer's command.
  std::vector<std::string> wrap;
};

/// --conf and -D.
struct LayerFlags {
  void add_to(Options& options);

  std::vector<std::string> files;
  std::vector<std::string> definitions;
};

/// The flags that every job takes. But for the layers, each only sets its key.
struct JobFlags {
  JobFlags();

  LayerFlags layers;
  KeyFlags job;
  KeyFlags cluster;
  KeyFlags files;
};

}  // namespace bsp::config
