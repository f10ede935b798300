// Peers that are the master's own children.
#include <csignal>

#include "bsp/launch/job_directory.hpp"
#include "bsp/launch/peer_log.hpp"
#include "bsp/launch/watched.hpp"
#include "bsp/master/crew.hpp"
#include "bsp/master/signals.hpp"

namespace bsp::master {

namespace {

class LocalCrew final : public Crew {
 public:
  explicit LocalCrew(Context context)
      : context_(context), board_(context.invitation.job_directory, context.job.spec.peers) {}

  void start() override {
    JobState& job = context_.job;
    job.fix_resources(launch::share_threads(job.resources.cores, job.spec.peers, context_.settings.threads),
                      job.memory());
    launch::Invitation invitation = context_.invitation;
    peers_.reserve(job.spec.peers);
    for (int& index = invitation.index; index < job.spec.peers; ++index) {
      DeferredSignals::throw_if_interrupted();
      board_[index] = 0;
      peers_.emplace_back(invitation.command(context_.settings.wrap, context_.command, job.spec.threads[index]),
                          [this, index](bool to_stdout, std::string_view lines) {
                            context_.terminal.print_peer(index, to_stdout, lines);
                          });
    }
  }

  void add_descriptors(std::vector<int>& descriptors) const override {
    for (const launch::Watched& peer : peers_) peer.add_descriptors(descriptors);
  }

  void serve(config::Seconds /*elapsed*/) override {
    for (launch::Watched& peer : peers_) peer.relay();
  }

  [[nodiscard]] std::optional<launch::Exit> exit_of(int peer) override { return peers_[peer].process.poll(); }
  [[nodiscard]] std::int64_t superstep(int peer) const override { return board_[peer]; }
  [[nodiscard]] bool is_stopped(int peer) const override { return peers_[peer].process.is_stopped(); }

  void signal(int number) override {
    for (const launch::Watched& peer : peers_) peer.process.signal(number);
  }

  void end() override {
    signal(SIGKILL);
    for (launch::Watched& peer : peers_) peer.process.wait();
    DeferredSignals::throw_if_interrupted();
    for (launch::Watched& peer : peers_) peer.drain();
  }

 private:
  Context context_;
  launch::SuperstepBoard board_;
  std::vector<launch::Watched> peers_;
};

}  // namespace

std::unique_ptr<Crew> make_local_crew(Crew::Context context) { return std::make_unique<LocalCrew>(context); }

}  // namespace bsp::master
