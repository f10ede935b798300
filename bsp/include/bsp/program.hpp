/// \file
/// Peers that run another program than their master, such as an interpreter that has loaded bsp.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include <bsp/app.hpp>

namespace bsp {

/// What the peers of a job execute, for Job::set_peer_program().
struct Program {
  /// The words of the command, which must come to call serve(). No shell sees them, and the first must be a path that
  /// is valid on every host.
  std::vector<std::string> command;
  /// Variables that the peers get on top of their environment.
  std::map<std::string, std::string> environment{};
  /// Stands for the code that the peers will run. `--resume` refuses the work of a job that had another.
  std::string checksum{};

  /// Lists the members for the codec.
  auto fields() { return std::tie(command, environment, checksum); }
};

/// Runs the steps of a peer in a process that a master has started as its Program, and returns when the master has
/// dismissed it. Unlike run(), it does not exit, so the process can end in its own way. It should then do so promptly.
///
/// `app` must declare the same flags as the master's. An exception from its steps goes to the master, and fails the
/// job. Throws MisuseError if no master has started this process.
void serve(std::unique_ptr<App> app);

}  // namespace bsp
