// The systems that start a job's processes on other hosts.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <bsp/config.hpp>

#include "bsp/os/process.hpp"
#include "bsp/wire/keeper_protocol.hpp"

namespace bsp::launch {

/// A local process that stands for some of the keepers, and ends when they do.
struct Starter {
  /// For its lines and its errors, such as "ssh node7".
  std::string name;
  os::Command command;
  /// Set if it stands for one peer alone.
  std::optional<int> peer{};
  /// It must not start until this peer's keeper has arrived.
  std::optional<int> after_peer{};
};

/// It lasts for all attempts of a job. Making one throws InputError if its settings will not do.
class Launcher {
 public:
  struct Request {
    int peers = 0;
    /// Run with no arguments and with the ticket, it becomes a keeper.
    std::string program;
    std::string ticket;
    /// The path of a file in the job's folder.
    std::function<std::filesystem::path(const std::string& name)> path;
    /// Bash runs it on a host that cannot see the program. It must be kept as secret as the ticket.
    std::string fetch_script{};
  };

  virtual ~Launcher() = default;

  /// The number of peers that the hosts suggest. `per_gpu` is set for an app that wants one on each card.
  [[nodiscard]] virtual std::optional<int> default_peers(bool /*per_gpu*/) const { return std::nullopt; }
  /// The GPUs that the job is known to have.
  [[nodiscard]] virtual int gpus() const { return 0; }
  /// Whether it may take any time before the first keeper starts.
  [[nodiscard]] virtual bool may_queue() const { return false; }
  /// It is false if the user starts them, so that the job can neither restart nor ship its app.
  [[nodiscard]] virtual bool starts_keepers() const { return true; }

  virtual std::vector<Starter> starters(const Request& request) = 0;

  /// The host of `peer` was lost. Later attempts do without it, if the others have room.
  virtual void leave_out(int /*peer*/, const std::vector<wire::Arrival>& /*arrivals*/) {}
};

/// Null for local peers.
std::unique_ptr<Launcher> make_launcher(const Config& config);

std::unique_ptr<Launcher> make_slurm(const Config& config);
std::unique_ptr<Launcher> make_mpirun(const Config& config);
std::unique_ptr<Launcher> make_ssh(const Config& config);
std::unique_ptr<Launcher> make_external(const Config& config);

/// Returns a script for `sh -c` that runs the program in $0, or if the host cannot see it, the fetch script.
/// `prepare_fetch` comes before that, and must export the ticket and the script unless they are in the environment.
std::string run_or_fetch(std::string_view prepare_fetch = "");

/// `bsp.launcher.command` cut into words, or else `usual`.
std::vector<std::string> launcher_command(const Config& config, const char* usual);

}  // namespace bsp::launch
