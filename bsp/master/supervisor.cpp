#include "bsp/master/supervisor.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>

#include "bsp/launch/invitation.hpp"
#include "bsp/launch/job_directory.hpp"
#include "bsp/master/collector.hpp"
#include "bsp/master/failure.hpp"
#include "bsp/master/local_peer.hpp"
#include "bsp/master/signals.hpp"
#include "bsp/master/watchdog.hpp"
#include "bsp/transport/control.hpp"
#include "bsp/transport/limits.hpp"

namespace bsp::master {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds tick{100};
/// A dropped link is most often the echo of a death, so the master waits this long for the real cause.
constexpr std::chrono::milliseconds link_grace{1000};

wire::Membership new_membership() {
  wire::Membership membership;
  if (::getrandom(&membership.token, sizeof membership.token, 0) < 0) io::throw_errno("cannot draw the job's token");
  return membership;
}

class Supervisor {
 public:
  explicit Supervisor(JobState& job)
      : job_(job),
        settings_(job.settings()),
        count_(static_cast<int>(job.spec.threads.size())),
        directory_(settings_.scratch_dir),
        board_(directory_.path(), count_),
        control_(network_, membership_, count_, count_),
        control_endpoint_(control_.socket().bind(endpoint("control"))),
        mesh_(network_, membership_, count_, endpoint("master")),
        terminal_(settings_.quiet),
        watchdog_(settings_, count_, board_),
        routes_(count_) {
    job.spec.addresses.resize(count_);
    job.spec.addresses.push_back({mesh_.endpoint(), launch::host_name()});
  }

  void run(const std::vector<std::string>& command) {
    try {
      launch_peers(command);
      while (!step()) {
      }
    } catch (...) {
      for (LocalPeer& peer : peers_) peer.process().signal(SIGKILL);
      for (LocalPeer& peer : peers_) peer.process().wait();
      DeferredSignals::throw_if_interrupted();
      drain();
      throw;
    }
    drain();
  }

 private:
  [[nodiscard]] std::string endpoint(const std::string& name) const {
    return launch::local_endpoint(directory_.path(), name, settings_.force_tcp);
  }

  void launch_peers(const std::vector<std::string>& words) {
    launch::Command command{settings_.wrap};
    command.words.insert(command.words.end(), words.begin(), words.end());
    peers_.reserve(count_);
    for (int index = 0; index < count_; ++index) {
      DeferredSignals::throw_if_interrupted();
      command.environment =
          launch::Invitation{index, count_, control_endpoint_, directory_.path(), membership_}.to_environment();
      // These libraries size their thread pools as they load, before any code of ours can run.
      for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
        command.environment[name] = std::to_string(job_.spec.threads[index]);
      }
      peers_.emplace_back(index, command, job_.spec.log_dir);
    }
  }

  /// Waits for anything to happen and deals with it. Returns true once the job is over.
  bool step() {
    std::vector<int> descriptors{DeferredSignals::wakeup().fd()};
    for (const LocalPeer& peer : peers_) peer.add_descriptors(descriptors);
    control_.socket().wait(descriptors, tick);
    DeferredSignals::wakeup().clear();
    DeferredSignals::throw_if_interrupted();
    if (DeferredSignals::take_suspension()) suspend();

    for (LocalPeer& peer : peers_) peer.relay(terminal_);
    while (const auto message = control_.receive()) handle(*message);
    control_.socket().dropped_connection();  // Only empties the queue: it is a peer's exit that counts.
    if (reap()) return true;
    watch_collector();
    watch_time();
    return false;
  }

  void handle(const transport::ControlMessage& message) {
    if (message.from >= count_ || dismissed_) return;
    if (message.kind == wire::Kind::hello) {
      welcome(message);
    } else if (message.kind == wire::Kind::heartbeat) {
      watchdog_.heard(message.from, message.as<wire::Heartbeat>());
    } else if (message.kind == wire::Kind::failure) {
      blame(message.as<wire::Failure>());
    }
  }

  void welcome(const transport::ControlMessage& message) {
    if (!routes_[message.from].empty()) {
      throw JobFailure(fmt::format("two processes claim to be peer {}", message.from), culprit(message.from));
    }
    routes_[message.from] = message.route;
    job_.spec.addresses[message.from] = message.as<wire::Address>();
    watchdog_.joined(message.from);
    if (++joined_ < count_) return;

    mesh_.join(job_.spec.addresses, transport::limits_for(settings_, job_.spec.memory, count_));
    const detail::Bytes spec = detail::flatten(job_.spec);
    for (const std::string& route : routes_) control_.send_bytes(route, wire::Kind::start, spec);
    collector_.emplace(job_, mesh_, count_, DeferredSignals::wakeup());
  }

  void blame(const wire::Failure& failure) {
    const JobFailure::Culprit blamed{failure.peer, failure.superstep};
    switch (failure.cause) {
      case wire::Failure::Cause::lost_link:
        note_lost_link(JobFailure(fmt::format("in superstep {}, {}", failure.superstep, failure.text), blamed));
        return;
      case wire::Failure::Cause::bad_input:
        throw JobFailure(failure.text, blamed, 2);
      case wire::Failure::Cause::disagreement:
        throw JobFailure(failure.text, blamed);
      default:
        throw JobFailure(
            fmt::format("peer {} failed in superstep {}: {}", failure.peer, failure.superstep, failure.text), blamed);
    }
  }

  void note_lost_link(const JobFailure& failure) {
    if (!lost_link_) lost_link_.emplace(failure, Clock::now() + link_grace);
  }

  /// Returns true if every peer has ended.
  bool reap() {
    int ended = 0;
    for (int index = 0; index < count_; ++index) {
      const auto exit = peers_[index].process().poll();
      if (!exit) continue;
      if (!dismissed_ || !exit->clean()) {
        throw JobFailure(fmt::format("peer {} {} {}", index, exit->describe(), moment(index, *exit)), culprit(index));
      }
      watchdog_.release(index);
      ++ended;
    }
    return ended == count_;
  }

  [[nodiscard]] std::string moment(int peer, launch::Exit exit) const {
    if (dismissed_) return "after its work was done";
    if (routes_[peer].empty()) return "before it joined the job";
    return fmt::format("in superstep {}{}", board_[peer].load(), exit.clean() ? ", before its work was done" : "");
  }

  [[nodiscard]] JobFailure::Culprit culprit(int peer) const { return {peer, board_[peer]}; }

  void watch_collector() {
    try {
      if (dismissed_ || !collector_ || !collector_->done()) return;
    } catch (const transport::LinkError& error) {
      note_lost_link(JobFailure(error.what()));
      return;
    }
    dismissed_ = true;
    lost_link_.reset();
    for (int index = 0; index < count_; ++index) {
      control_.send(routes_[index], wire::Kind::leave, Nothing{});
      if (!settings_.wrap.empty()) watchdog_.release(index);  // A profiler may take long to write its results.
    }
  }

  void watch_time() {
    const auto now = Clock::now();
    if (lost_link_ && now >= lost_link_->second) throw JobFailure(lost_link_->first);
    // A long gap means that the master was stopped or blocked, and then it could not have heard anyone.
    const auto elapsed = std::min<Clock::duration>(now - std::exchange(last_step_, now), 2 * tick);
    if (const auto notice = watchdog_.advance(elapsed)) terminal_.print(false, fmt::format("bsp: {}\n", *notice));
    if (const auto fraction = watchdog_.progress()) terminal_.show_progress(*fraction);
  }

  /// Ctrl-Z reaches only the master, since each peer has its own process group.
  void suspend() {
    for (LocalPeer& peer : peers_) peer.process().signal(SIGSTOP);
    ::kill(::getpid(), SIGSTOP);
    for (LocalPeer& peer : peers_) peer.process().signal(SIGCONT);
  }

  void drain() {
    for (LocalPeer& peer : peers_) peer.drain(terminal_);
  }

  JobState& job_;
  config::Settings settings_;
  int count_;
  wire::Membership membership_ = new_membership();
  launch::JobDirectory directory_;
  launch::SuperstepBoard board_;
  transport::Network network_;
  transport::ControlSocket control_;
  std::string control_endpoint_;
  transport::Mesh mesh_;
  Terminal terminal_;
  Watchdog watchdog_;

  /// Empty for a peer that has not joined.
  std::vector<std::string> routes_;
  int joined_ = 0;
  bool dismissed_ = false;
  std::optional<std::pair<JobFailure, Clock::time_point>> lost_link_;
  Clock::time_point last_step_ = Clock::now();
  std::optional<Collector> collector_;
  std::vector<LocalPeer> peers_;
};

}  // namespace

void supervise(JobState& job, const std::vector<std::string>& command) {
  launch::raise_descriptor_limit();
  {
    const DeferredSignals deferred;
    Supervisor(job).run(command);
  }
  DeferredSignals::throw_if_interrupted();
}

}  // namespace bsp::master
