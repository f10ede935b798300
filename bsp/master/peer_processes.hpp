// The processes of one attempt's peers, wherever they run.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bsp/launch/invitation.hpp"
#include "bsp/master/job_plan.hpp"
#include "bsp/master/terminal.hpp"
#include "bsp/os/process.hpp"
#include "bsp/transport/control.hpp"

namespace bsp::master {

class PeerProcesses {
 public:
  /// All of it outlives the object that is made from it.
  struct Context {
    JobPlan& plan;
    const config::Settings& settings;
    /// The app, then its arguments.
    const std::vector<std::string>& command;
    /// All but the peer's own index and address.
    const launch::Invitation& invitation;
    transport::ControlSocket& control;
    Terminal& terminal;
  };

  virtual ~PeerProcesses() = default;

  /// Starts the processes, and fixes the job's threads and memory before any peer joins.
  virtual void start() = 0;

  /// Appends what to wait on, beside the control socket.
  virtual void add_descriptors(std::vector<int>& descriptors) const = 0;
  /// Passes on what the peers have printed. Throws JobError if what started them has failed.
  virtual void serve(config::Seconds elapsed) = 0;
  /// Takes a control message that is not from a peer itself. Throws JobError.
  virtual void handle(const transport::ControlMessage& /*message*/) {}

  [[nodiscard]] virtual std::optional<os::Exit> exit_of(int peer) = 0;
  [[nodiscard]] virtual std::int64_t superstep(int peer) const = 0;
  /// Whether a signal has stopped the peer.
  [[nodiscard]] virtual bool is_stopped(int peer) const = 0;
  /// Whether nothing has started yet, and that is no fault, as in a scheduler's queue.
  [[nodiscard]] virtual bool is_queued() const { return false; }
  /// Those of the peers that have not joined which are to blame for that.
  [[nodiscard]] virtual std::vector<int> absent(std::vector<int> not_joined) const { return not_joined; }

  virtual void signal(int number) = 0;
  /// Kills whatever still runs, waits for it, and passes on its last words.
  virtual void end() = 0;
};

std::unique_ptr<PeerProcesses> make_local_peers(PeerProcesses::Context context);
std::unique_ptr<PeerProcesses> make_remote_peers(PeerProcesses::Context context);

}  // namespace bsp::master
