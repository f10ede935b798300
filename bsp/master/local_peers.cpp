// Peers that are the master's own children.
#include <csignal>

#include "bsp/launch/job_directory.hpp"
#include "bsp/launch/peer_log.hpp"
#include "bsp/master/peer_processes.hpp"
#include "bsp/master/signals.hpp"
#include "bsp/os/captured_process.hpp"

namespace bsp::master {

namespace {

class LocalPeers final : public PeerProcesses {
 public:
  explicit LocalPeers(Context context)
      : context_(context), board_(context.invitation.job_directory, context.invitation.count) {}

  void start() override {
    JobPlan& plan = context_.plan;
    plan.fix_resources(os::share_threads(plan.cores(), plan.spec().peers, context_.settings.threads), plan.memory());
    launch::Invitation invitation = context_.invitation;
    const Program program = plan.peer_program().value_or(Program{context_.command});
    peers_.reserve(plan.spec().peers);
    for (int& index = invitation.index; index < plan.spec().peers; ++index) {
      DeferredSignals::throw_if_interrupted();
      board_[index] = 0;
      peers_.emplace_back(invitation.command(context_.settings.wrap, program, plan.spec().threads[index]),
                          [this, index](bool to_stdout, std::string_view lines) {
                            context_.terminal.print_peer(index, to_stdout, lines);
                          });
    }
  }

  void add_descriptors(std::vector<int>& descriptors) const override {
    for (const os::CapturedProcess& peer : peers_) peer.add_descriptors(descriptors);
  }

  void serve(config::Seconds /*elapsed*/) override {
    for (os::CapturedProcess& peer : peers_) peer.relay();
  }

  [[nodiscard]] std::optional<os::Exit> exit_of(int peer) override { return peers_[peer].process.poll(); }
  [[nodiscard]] std::int64_t superstep(int peer) const override { return board_[peer]; }
  [[nodiscard]] bool is_stopped(int peer) const override { return peers_[peer].process.is_stopped(); }

  void signal(int number) override {
    for (const os::CapturedProcess& peer : peers_) peer.process.signal(number);
  }

  void end() override {
    signal(SIGKILL);
    for (os::CapturedProcess& peer : peers_) peer.process.wait();
    DeferredSignals::throw_if_interrupted();
    for (os::CapturedProcess& peer : peers_) peer.drain();
  }

 private:
  Context context_;
  launch::SuperstepBoard board_;
  std::vector<os::CapturedProcess> peers_;
};

}  // namespace

std::unique_ptr<PeerProcesses> make_local_peers(PeerProcesses::Context context) {
  return std::make_unique<LocalPeers>(context);
}

}  // namespace bsp::master
