// Peers that a launcher starts. Each has a keeper as its parent, which the master talks to.
#include <algorithm>
#include <csignal>

#include <bsp/io/location.hpp>

#include "bsp/launch/ticket.hpp"
#include "bsp/master/failure.hpp"
#include "bsp/master/peer_processes.hpp"
#include "bsp/master/placement.hpp"
#include "bsp/master/signals.hpp"
#include "bsp/os/addresses.hpp"
#include "bsp/os/captured_process.hpp"
#include "bsp/shipping/app_server.hpp"
#include "bsp/wire/environment.hpp"
#include "io/reclaim.hpp"
#include "io/store/store.hpp"

namespace bsp::master {

namespace {

using config::Seconds;
using Clock = std::chrono::steady_clock;
using wire::Kind;

/// A launcher usually exits because a peer has died. The master waits this long for that peer's keeper to say how, so
/// that it can report the crash and not the launcher's exit.
constexpr Seconds launcher_grace{0.5};

class RemotePeers final : public PeerProcesses {
 public:
  explicit RemotePeers(Context context)
      : context_(context), launcher_(*context.plan.launcher()), keepers_(context.invitation.count) {}

  void start() override {
    const launch::Invitation& invitation = context_.invitation;
    const launch::Ticket ticket{os::host_name(),
                                os::own_addresses(context_.settings.interface),
                                os::port_of(invitation.master_endpoint),
                                invitation.count,
                                invitation.membership,
                                invitation.key,
                                context_.settings.interface};
    launch::Launcher::Request request{invitation.count, context_.command.front(), ticket.to_text(),
                                      [&](const std::string& name) { return context_.plan.local_path(name); }};
    if (launcher_.starts_keepers())
      request.fetch_script =
          app_.emplace(request.program, invitation.job_directory / "app").script(ticket.master_addresses);
    unstarted_ = launcher_.starters(request);
    // If a peer of another job has started this one, every keeper would otherwise inherit that peer's index.
    for (launch::Starter& starter : unstarted_)
      std::ranges::copy(wire::index_variables, std::back_inserter(starter.command.unset));
    run_starters();
  }

  void add_descriptors(std::vector<int>& descriptors) const override {
    for (const os::CapturedProcess& starter : starters_) starter.add_descriptors(descriptors);
  }

  void serve(Seconds elapsed) override {
    now_ += elapsed;
    for (os::CapturedProcess& starter : starters_) starter.relay();
    if (now_ < next_check_) return;
    next_check_ = now_ + Seconds(0.05);
    for (int peer = 0; peer < std::ssize(keepers_); ++peer) {
      Keeper& keeper = keepers_[peer];
      if (keeper.route.empty() || keeper.exit || context_.control.send(keeper.route, Kind::keeper_check, Nothing{}))
        continue;
      if (!keeper.gone_at) keeper.gone_at = now_;
      if (now_ - *keeper.gone_at < launcher_grace / 4) continue;  // Its last message may still be unread.
      leave_out_the_gone(keeper);
      throw JobError::retryable(fmt::format("peer {} on {} was lost in superstep {}: the process that kept it has gone",
                                            peer, keeper.arrival.host, keeper.state.superstep),
                                JobError::Culprit{peer, keeper.state.superstep});
    }
    watch_starters();
  }

  void handle(const transport::ControlMessage& message) override {
    Keeper& keeper = keepers_[message.from];
    if (message.kind == Kind::keeper_arrival) return welcome(message);
    if (message.route != keeper.route) return;
    keeper.was_heard = true;

    if (message.kind == Kind::keeper_output) {
      const auto [to_stdout, lines] = message.as<std::pair<bool, std::string>>();
      context_.terminal.print_peer(message.from, to_stdout, lines);
      context_.control.send(keeper.route, Kind::keeper_output, Nothing{});
    } else if (message.kind == Kind::keeper_check) {
      keeper.state = message.as<wire::KeptPeer>();
      if (keeper.state.ended) keeper.exit = os::Exit{keeper.state.status, keeper.state.signal};
    }
  }

  [[nodiscard]] std::optional<os::Exit> exit_of(int peer) override { return keepers_[peer].exit; }
  [[nodiscard]] std::int64_t superstep(int peer) const override { return keepers_[peer].state.superstep; }
  [[nodiscard]] bool is_stopped(int peer) const override { return keepers_[peer].state.stopped; }
  [[nodiscard]] bool is_queued() const override { return arrived_ == 0 && launcher_.may_queue(); }

  [[nodiscard]] std::vector<int> absent(std::vector<int> not_joined) const override {
    if (arrived_ < std::ssize(keepers_))
      std::erase_if(not_joined, [&](int peer) { return !keepers_[peer].route.empty(); });
    return not_joined;
  }

  void signal(int number) override {
    for (const Keeper& keeper : keepers_) {
      if (!keeper.route.empty() && !keeper.exit) context_.control.send(keeper.route, Kind::keeper_signal, number);
    }
    if (number == SIGSTOP) context_.control.socket().wait({}, std::chrono::milliseconds(50));  // For the I/O thread.
  }

  void end() override {
    const bool hurried = DeferredSignals::is_interrupted();
    signal(SIGKILL);
    for (Keeper& keeper : keepers_) keeper.was_heard = false;
    const auto is_settled = [](const Keeper& keeper) { return keeper.route.empty() || keeper.exit || keeper.gone_at; };
    wait_until(Seconds(hurried ? 0.4 : 2), [&] { return std::ranges::all_of(keepers_, is_settled); });
    for (int peer = 0; peer < std::ssize(keepers_); ++peer) {
      // A peer with much memory may take long to die, but its keeper reports every second.
      if (!is_settled(keepers_[peer]) && !keepers_[peer].was_heard && !hurried) launcher_.leave_out(peer, arrivals());
      if (!keepers_[peer].route.empty()) context_.control.send(keepers_[peer].route, Kind::leave, Nothing{});
    }
    const auto all_ended = [&] {
      return std::ranges::all_of(starters_,
                                 [](os::CapturedProcess& starter) { return starter.process.poll().has_value(); });
    };
    const bool will_end = std::ranges::all_of(keepers_, [](const Keeper& keeper) { return keeper.exit.has_value(); });
    if (will_end) wait_until(Seconds(hurried ? 0.2 : 5), all_ended);
    for (os::CapturedProcess& starter : starters_) starter.drain();
    for (const os::CapturedProcess& starter : starters_) starter.process.signal(SIGTERM);  // Lets srun cancel its step.
    wait_until(Seconds(hurried ? 0.2 : 1), all_ended);
    DeferredSignals::throw_if_interrupted();
  }

 private:
  struct Keeper {
    /// Empty until it arrives.
    std::string route;
    wire::Arrival arrival;
    wire::KeptPeer state;
    std::optional<os::Exit> exit;
    std::optional<Seconds> gone_at;
    bool was_heard = false;
  };

  [[nodiscard]] std::vector<wire::Arrival> arrivals() const {
    std::vector<wire::Arrival> all(keepers_.size());
    std::ranges::transform(keepers_, all.begin(), &Keeper::arrival);
    return all;
  }

  /// srun and mpirun kill all keepers for the death of one, so only a host that went before the others is at fault.
  void leave_out_the_gone(const Keeper& first) {
    const bool die_alone = !started_.empty() && started_.front().peer.has_value();
    const auto went_too = [&](const Keeper& other) {
      return other.gone_at == first.gone_at && other.arrival.host != first.arrival.host;
    };
    if (!die_alone && std::ranges::any_of(keepers_, went_too)) return;
    for (int peer = 0; peer < std::ssize(keepers_); ++peer) {
      if (die_alone ? keepers_[peer].gone_at.has_value() : &keepers_[peer] == &first)
        launcher_.leave_out(peer, arrivals());
    }
  }

  void run_starters() {
    std::erase_if(unstarted_, [&](const launch::Starter& starter) {
      if (starter.after_peer && keepers_[*starter.after_peer].route.empty()) return false;
      starters_.emplace_back(starter.command, [this, tag = "[" + starter.name + "] "](bool, std::string_view lines) {
        context_.terminal.print_tagged(tag, false, lines);
      });
      started_.push_back(starter);
      return true;
    });
  }

  void welcome(const transport::ControlMessage& message) {
    Keeper& keeper = keepers_[message.from];
    const JobError::Culprit culprit{message.from, 0};
    if (arrived_ == std::ssize(keepers_)) return turn_away(message);
    if (!keeper.route.empty()) throw JobError(fmt::format("two processes claim to be peer {}", message.from), culprit);
    keeper = {message.route, message.as<wire::Arrival>()};
    if (keeper.arrival.build != os::build_id()) {
      throw JobError(fmt::format("peer {} on {} runs another build of {} or of bsp than the master", message.from,
                                 keeper.arrival.host, context_.command.front()),
                     culprit, 2);
    }
    run_starters();
    if (++arrived_ < std::ssize(keepers_)) return;
    tell_what_was_shipped();
    JobPlan& plan = context_.plan;
    const Placement placement(arrivals(), context_.settings);
    plan.fix_resources(placement.threads, placement.memory);
    wire::Order order{plan.peer_program().value_or(Program{context_.command}), !plan.peer_program(),
                      std::filesystem::current_path(), plan.config().entries(), io::random_number()};
    // Anyone on a host can read a command line. The peers take their inputs from the job's description.
    for (std::string& word : order.program.command) word = io::without_secrets(word);
    // The kernels decide how sums are rounded, and only some launchers pass the environment on.
    if (const char* kernels = std::getenv("OPENBLAS_CORETYPE"))
      order.program.environment.try_emplace("OPENBLAS_CORETYPE", kernels);
    // Credentials never cross a link that is not encrypted. Each host then needs its own.
    if (!context_.invitation.key.empty()) order.store_environment = io::environment_for_stores();
    for (int peer = 0; peer < arrived_; ++peer) {
      order.threads = plan.spec().threads[peer];
      order.own_address = placement.own_addresses[peer];
      order.master_address = placement.master_addresses[peer];
      context_.control.send(keepers_[peer].route, Kind::keeper_order, order);
    }
  }

  void tell_what_was_shipped() {
    if (!app_) return;
    const auto [hosts, bytes, problem] = app_->take_shipment();
    if (!problem.empty())
      context_.terminal.print(false, fmt::format("bsp: cannot pack the app for other hosts: {}\n", problem));
    if (!hosts.empty()) context_.terminal.show_shipment("the app", hosts, bytes);
  }

  /// A scheduler may start a peer twice. Once the job is complete, the second process is of no use, and does no harm.
  void turn_away(const transport::ControlMessage& message) const {
    const std::string text = fmt::format("peer {} is already running on {}, so a second one was turned away",
                                         message.from, keepers_[message.from].arrival.host);
    context_.terminal.print(false, fmt::format("bsp: {}\n", text));
    context_.control.send(message.route, Kind::failure,
                          wire::Failure{wire::Failure::Cause::bad_input, 0, message.from, text});
  }

  void watch_starters() {
    for (std::size_t index = 0; index < starters_.size(); ++index) {
      const auto exit = starters_[index].process.poll();
      if (!exit) continue;
      tell_what_was_shipped();
      const bool started = arrived_ == std::ssize(keepers_);
      if (!starter_ended_at_) starter_ended_at_ = now_;
      if (started && now_ - *starter_ended_at_ < launcher_grace) return;
      const std::string text = fmt::format("{} {} before the peers had {}", started_[index].name, exit->describe(),
                                           started ? "finished" : "started");
      // What has started once is not misconfigured, so its host may have been lost since.
      const bool is_restart = context_.invitation.membership.attempt > 0;
      if (const auto peer = started_[index].peer; peer && is_restart && !started)
        launcher_.leave_out(*peer, arrivals());
      throw started || is_restart ? JobError::retryable(text) : JobError(text);
    }
  }

  /// Meanwhile it takes the keepers' last messages.
  template <class Condition>
  void wait_until(Seconds patience, Condition is_met) {
    for (const auto deadline = Clock::now() + patience; !is_met() && Clock::now() < deadline;) {
      context_.control.socket().wait({}, std::chrono::milliseconds(5));
      context_.control.socket().dropped_connection();
      while (const auto message = context_.control.receive()) {
        if (message->from < std::ssize(keepers_) && message->kind != Kind::keeper_arrival) handle(*message);
      }
    }
  }

  Context context_;
  launch::Launcher& launcher_;
  std::optional<shipping::AppServer> app_;
  std::vector<Keeper> keepers_;
  int arrived_ = 0;
  std::vector<launch::Starter> unstarted_;
  /// What each of `starters_` was made from.
  std::vector<launch::Starter> started_;
  std::vector<os::CapturedProcess> starters_;
  Seconds now_{};
  Seconds next_check_{};
  std::optional<Seconds> starter_ended_at_;
};

}  // namespace

std::unique_ptr<PeerProcesses> make_remote_peers(PeerProcesses::Context context) {
  return std::make_unique<RemotePeers>(context);
}

}  // namespace bsp::master
