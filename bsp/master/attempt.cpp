#include "bsp/master/attempt.hpp"

#include <unistd.h>

#include "bsp/launch/job_directory.hpp"
#include "bsp/master/signals.hpp"
#include "bsp/transport/limits.hpp"
#include "bsp/transport/seal.hpp"
#include "io/reclaim.hpp"

namespace bsp::master {

namespace {

constexpr std::chrono::milliseconds tick{100};
/// A connection usually drops because a peer has died. The master waits this long for that peer's exit status, so that
/// it can report the crash and not the lost connection.
constexpr std::chrono::milliseconds link_grace{1000};

launch::Invitation new_invitation(JobState& job, const config::Settings& settings,
                                  const std::filesystem::path& directory) {
  const bool on_tcp = job.plan().launcher() != nullptr || settings.force_tcp || settings.pretended_hosts;
  return {.count = job.plan().spec().peers,
          .job_directory = directory,
          .membership = {io::random_number(), static_cast<std::uint32_t>(job.results().attempts() - 1)},
          .key = on_tcp && settings.encrypt ? transport::new_secret_key() : "",
          .own_address = on_tcp ? "127.0.0.1" : "",
          .uses_rings = settings.uses_rings};
}

}  // namespace

Attempt::Attempt(JobState& job, Recovery& recovery, Terminal& terminal, const std::vector<std::string>& command,
                 const std::filesystem::path& directory)
    : job_(job),
      recovery_(recovery),
      terminal_(terminal),
      settings_(job.plan().settings()),
      count_(job.plan().spec().peers),
      invitation_(new_invitation(job, settings_, directory)),
      network_(invitation_.key),
      control_(network_, invitation_.membership, count_, count_),
      mesh_(invitation_.uses_rings_alone() ? transport::make_ring_carrier()
                                           : transport::make_socket_carrier(network_, endpoint("master")),
            invitation_.membership, count_),
      processes_((job.plan().launcher() != nullptr ? make_remote_peers : make_local_peers)(
          {job.plan(), settings_, command, invitation_, control_, terminal})),
      watchdog_(settings_, count_, *processes_),
      routes_(count_),
      addresses_(count_) {
  invitation_.master_endpoint = control_.socket().bind(endpoint("control"));
  addresses_.push_back(mesh_.address(os::host_name()));
}

std::string Attempt::endpoint(const std::string& name) const {
  return job_.plan().launcher() != nullptr ? "tcp://*:*" : invitation_.endpoint(name);
}

void Attempt::run(std::function<void()> on_delivery) {
  try {
    processes_->start();
    while (!step()) {
      if (!dismissed_ || !on_delivery) continue;
      processes_->serve({});  // What the peers have printed comes before what the master prints next.
      terminal_.end_progress();
      std::exchange(on_delivery, nullptr)();
    }
  } catch (...) {
    processes_->end();
    show_status(true);
    tell_what_was_shipped();
    if (collector_) collector_->stop();
    throw;
  }
  processes_->end();
  show_status(true);
}

bool Attempt::step() {
  std::vector<int> descriptors{DeferredSignals::wakeup().fd()};
  processes_->add_descriptors(descriptors);
  control_.socket().wait(descriptors, tick);
  DeferredSignals::wakeup().clear();
  DeferredSignals::throw_if_interrupted();
  if (DeferredSignals::take_suspension()) {
    // Ctrl-Z reaches only the master, since each peer has its own process group.
    processes_->signal(SIGSTOP);
    ::kill(::getpid(), SIGSTOP);
    processes_->signal(SIGCONT);
  }
  // A long gap means that the master was stopped or blocked, and then it could not have heard anyone.
  const auto now = Clock::now();
  const config::Seconds elapsed = std::min<Clock::duration>(now - std::exchange(last_step_, now), 2 * tick);
  while (const auto message = control_.receive()) handle(*message);
  control_.socket().dropped_connection();  // Only empties the queue: it is a peer's exit that counts.
  if (reap()) return true;
  processes_->serve(elapsed);
  watch_collector();
  watch_time(elapsed);
  return false;
}

void Attempt::handle(const transport::ControlMessage& message) {
  if (message.from >= count_) return;
  if (message.kind >= wire::Kind::keeper_arrival) return processes_->handle(message);
  if (dismissed_) return;
  if (message.kind == wire::Kind::hello) {
    welcome(message);
  } else if (message.kind == wire::Kind::heartbeat) {
    watchdog_.heard(message.from, message.as<wire::Heartbeat>());
  } else if (message.kind == wire::Kind::failure) {
    blame(message.as<wire::Failure>());
  }
}

void Attempt::welcome(const transport::ControlMessage& message) {
  if (!routes_[message.from].empty()) {
    throw JobError(fmt::format("two processes claim to be peer {}", message.from), JobError::Culprit{message.from, 0});
  }
  routes_[message.from] = message.route;
  const auto [address, build] = message.as<std::pair<wire::Address, std::uint64_t>>();
  if (build != (job_.plan().peer_program() ? os::library_id() : os::build_id())) {
    throw JobError(
        fmt::format("peer {} runs another build than the master: the app or bsp was replaced since the job started",
                    message.from),
        JobError::Culprit{message.from, 0});
  }
  addresses_[message.from] = address;
  if (const auto hosts = settings_.pretended_hosts)
    addresses_[message.from].host += fmt::format("-{}", message.from * std::min(*hosts, count_) / count_);
  watchdog_.joined(message.from, addresses_[message.from].host);
  if (++joined_ == count_) hand_out_job();
}

void Attempt::hand_out_job() {
  recovery_.start_attempt();
  job_.outputs().start_attempt();
  job_.results().expect_summaries(addresses_);
  wire::JobSpec job = job_.plan().spec();
  job.outputs = job_.outputs().specs();
  job.checkpoints = recovery_.checkpoints();
  job.addresses = addresses_;
  if (network_.has_key()) job.link_secret = transport::new_link_secret();
  if (job_.plan().spans_hosts())
    job.file_port = files_.emplace(network_, invitation_.membership, job, endpoint("files")).port();
  mesh_.join(addresses_, transport::limits_for(settings_, job.memory, count_), job.link_secret);
  const detail::Bytes spec = detail::flatten(job);
  for (const std::string& route : routes_) control_.send_bytes(route, wire::Kind::start, spec);
  collector_.emplace(count_, job_.results(), recovery_, mesh_, DeferredSignals::wakeup());
}

void Attempt::blame(const wire::Failure& failure) {
  const JobError::Culprit blamed{failure.peer, failure.superstep, failure.details};
  switch (failure.cause) {
    case wire::Failure::Cause::lost_link:
      return note_lost_link(fmt::format("in superstep {}, {}", failure.superstep, failure.text), blamed);
    case wire::Failure::Cause::bad_input:
      throw JobError(failure.text, blamed, 2);
    case wire::Failure::Cause::disagreement:
      throw JobError(failure.text, blamed);
    default:
      throw JobError(fmt::format("peer {} failed in superstep {}: {}", failure.peer, failure.superstep, failure.text),
                     blamed);
  }
}

void Attempt::note_lost_link(const std::string& text, std::optional<JobError::Culprit> culprit) {
  if (!lost_link_) lost_link_.emplace(JobError::retryable(text, std::move(culprit)), Clock::now() + link_grace);
}

bool Attempt::reap() {
  int ended = 0;
  for (int peer = 0; peer < count_; ++peer) {
    const auto exit = processes_->exit_of(peer);
    if (!exit) continue;
    if (!dismissed_ || !exit->clean()) {
      JobError failure(fmt::format("peer {} {} {}", peer, exit->describe(), moment(peer, *exit)),
                       JobError::Culprit{peer, processes_->superstep(peer)});
      // A wrapper, such as a shell, turns the signal that killed its child into a status.
      failure.is_retryable = exit->signal != 0 || (!settings_.wrap.empty() && exit->status > 128);
      throw JobError(failure);
    }
    watchdog_.release(peer);
    ++ended;
  }
  return ended == count_;
}

std::string Attempt::moment(int peer, os::Exit exit) const {
  if (dismissed_) return "after its work was done";
  if (routes_[peer].empty()) return "before it joined the job";
  return fmt::format("in superstep {}{}", processes_->superstep(peer),
                     exit.clean() ? ", before its work was done" : "");
}

void Attempt::watch_collector() {
  try {
    if (dismissed_ || !collector_ || !collector_->done()) return;
  } catch (const transport::LinkError& error) {
    return note_lost_link(error.what(), std::nullopt);
  }
  dismissed_ = true;
  tell_what_was_shipped();
  lost_link_.reset();
  for (int peer = 0; peer < count_; ++peer) {
    control_.send(routes_[peer], wire::Kind::leave, Nothing{});
    if (!settings_.wrap.empty()) watchdog_.release(peer);  // A profiler may take long to write its results.
  }
}

void Attempt::watch_time(config::Seconds elapsed) {
  if (lost_link_ && Clock::now() >= lost_link_->second) throw JobError(lost_link_->first);
  if (const auto notice = watchdog_.advance(elapsed)) terminal_.print(false, fmt::format("bsp: {}\n", *notice));
  if (const auto fraction = watchdog_.progress()) terminal_.show_progress(*fraction);
  if (job_.monitor().is_due()) show_status(false);
}

void Attempt::tell_what_was_shipped() {
  if (!files_) return;
  for (const auto& [name, shipment] : files_->stop()) terminal_.show_shipment(name, shipment.hosts, shipment.bytes);
}

void Attempt::show_status(bool is_final) const {
  job_.monitor().show_peers(job_.results().attempts(), watchdog_.peers(), watchdog_.progress(), is_final);
}

}  // namespace bsp::master
