#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <bsp/program.hpp>

#include "bsp/os/process.hpp"
#include "bsp/wire/frame.hpp"

namespace bsp::launch {

/// What turns an execution of the app into a peer. It travels in the environment, which other users cannot read.
struct Invitation {
  int index = 0;
  int count = 0;
  std::string master_endpoint;
  std::filesystem::path job_directory;
  wire::Membership membership;
  /// The attempt's secret key. Empty if there is no TCP, or it goes unencrypted.
  std::string key;
  /// Empty for sockets in the job's folder.
  std::string own_address;
  /// --transport shm.
  bool uses_rings = false;

  /// Returns true if no data goes through sockets. Otherwise the master and the other hosts are reached that way.
  [[nodiscard]] bool uses_rings_alone() const { return uses_rings && own_address.empty(); }

  /// What to bind: a port of the system's choice, or a socket called `name`.
  [[nodiscard]] std::string endpoint(const std::string& name) const;

  /// What starts this peer: `program` under `wrapper`, with this invitation.
  [[nodiscard]] os::Command command(const std::vector<std::string>& wrapper, const Program& program, int threads) const;

  /// This process's invitation, if it has one. It is used up, so that a job that the peer starts has its own master.
  static std::optional<Invitation> take_from_environment();
};

}  // namespace bsp::launch
