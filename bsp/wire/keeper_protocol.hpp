// What the master and the keepers say to each other. A keeper is the process that a launcher starts on a host: it
// becomes the parent of one peer, and does for the master what only a parent can.
#pragma once

#include <string>
#include <vector>

#include <bsp/codec.hpp>
#include <bsp/config.hpp>
#include <bsp/program.hpp>

namespace bsp::wire {

/// What a keeper found on its host.
struct Arrival {
  /// First, so that another build can still be told.
  std::uint64_t build = 0;
  std::string host;
  /// The scheduler's name for the host.
  std::string node;
  /// The processors that it may run on, and the cores' worth that it may use of them.
  std::vector<int> cpus;
  int cores = 1;
  std::uint64_t memory = 0;
  /// The two ends of its route to the master.
  std::string own_address;
  std::string master_address;

  auto fields() { return std::tie(build, host, node, cpus, cores, memory, own_address, master_address); }
};

/// How to start the peer. No shell ever sees these words.
struct Order {
  Program program;
  /// The first word stands for the keeper's own executable, whose path may differ from the master's.
  bool is_own_executable = true;
  std::string directory;
  Config::Entries config;
  /// Names the folder that the peers of a host share.
  std::uint64_t folder_number = 0;
  int threads = 1;
  std::string own_address;
  std::string master_address;
  /// What the peer needs to reach the job's store, credentials included. An empty value unsets its variable.
  std::map<std::string, std::string> store_environment;

  auto fields() {
    return std::tie(program, is_own_executable, directory, config, folder_number, threads, own_address, master_address,
                    store_environment);
  }
};

struct KeptPeer {
  std::int64_t superstep = 0;
  int status = 0;
  int signal = 0;
  bool stopped = false;
  bool ended = false;
};

}  // namespace bsp::wire
