#include "bsp/master/run_master.hpp"

#include <array>

#include "bsp/config/command_line.hpp"
#include "bsp/config/layers.hpp"
#include "bsp/console.hpp"
#include "bsp/launch/job_directory.hpp"
#include "bsp/launch/peer_log.hpp"
#include "bsp/launch/process.hpp"
#include "bsp/master/report.hpp"
#include "bsp/master/signals.hpp"
#include "bsp/master/supervisor.hpp"
#include "bsp/memory_plan.hpp"
#include "io/reclaim.hpp"

namespace bsp::master {
namespace {

using Step = JobState::Step;

void prepare(App& app, Job& job) {
  try {
    app.prepare(job);
  } catch (const std::invalid_argument& error) {
    throw InputError(error.what());
  }
}

/// ZeroMQ aborts the process when it runs out of descriptors, so the need is worked out before any peer starts.
void require_descriptors(const JobState& state, const config::Settings& settings) {
  // Each peer costs its two pipes or its keeper's connection, a control connection, and a connection for its data. The
  // master opens one more to a peer only if that sends much, or takes checkpoints.
  const std::uint64_t data_links = settings.uses_rings ? 0 : 1;
  const std::uint64_t peers = state.peer_count();
  const auto open_now = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  constexpr std::uint64_t for_sockets = 16;
  constexpr std::uint64_t for_files = 32;
  const std::uint64_t least = open_now + for_sockets + peers * ((state.launcher ? 2 : 3) + data_links);
  const std::uint64_t most = least + for_files + peers * (data_links + (state.launcher ? 2 : 0));
  const std::uint64_t limit = launch::descriptor_limit();
  if (limit >= most) return;
  const std::string need = fmt::format(
      "{} peers need up to {} file descriptors in the master, and the hard limit is {}; raise it with ulimit -Hn, or "
      "use fewer peers",
      peers, most, limit);
  if (limit < least) throw InputError(need);
  console::warn(need);
}

/// Fixes all that the peers need to know.
void complete_spec(Job& job, JobState& state) {
  const config::Settings settings = state.settings();
  if (settings.debug_peer >= job.peer_count()) {
    state.config.reject("bsp.debug.peer", fmt::format("the peers are 0 to {}", job.peer_count() - 1));
  }
  require_descriptors(state, settings);
  state.spec.peers = job.peer_count();
  state.spec.input_memory = state.inputs ? state.inputs->bytes_held() : 0;
  state.spec.config = state.config.entries();
  state.run_budget = {.bytes_left = MemoryPlan(job.memory()).finished_runs, .scratch_dir = settings.scratch_dir};
  if (settings.debug) {
    state.spec.log_dir = std::filesystem::absolute(job.path("logs"));
    std::filesystem::create_directories(state.spec.log_dir);
    for (int peer = 0; peer < state.spec.peers; ++peer) launch::open_peer_log(state.spec.log_dir, peer, O_TRUNC);
    job.log("Peer logs are in {}", job.path("logs").string());
  }
}

void finish(App& app, Job& job, JobState& state, const Recovery& recovery) {
  if (state.record) state.record->set_state("finishing");
  for (const JobState::Output& output : state.outputs) output.file->finish();
  state.step = Step::finish;
  try {
    app.finish(job);
  } catch (...) {
    recovery.warn_of_kept_result();
    throw;
  }
  console::out("");  // What `finish` printed is part of the result, and must not be lost either.
  job.publish();
}

void run_job(App& app, JobState& state, const std::vector<std::string>& peer_command) {
  Job job(state);
  state.launcher = launch::make_launcher(state.config);
  prepare(app, job);
  if (state.step == Step::ended_early) return console::out("");
  complete_spec(job, state);
  std::optional<launch::JobDirectory> directory(std::in_place, state.settings().scratch_dir, io::random_number());
  Recovery recovery(state, directory->path());
  state.step = Step::peers;
  supervise(state, recovery, peer_command, directory->path(), [&] {
    directory.reset();  // A signal during `finish` would otherwise leave it behind.
    finish(app, job, state, recovery);
  });
  recovery.discard();
}

/// A job runs just as well where its user has no home to write in.
void enter_in_job_list(JobState& state, const std::vector<std::string>& command_line) {
  try {
    state.record.emplace(state.config, state.name(), command_line);
  } catch (const std::runtime_error& error) {
    if (state.config.find("bsp.jobs.dir"))
      console::warn(fmt::format("bsp job will not list this job: {}", error.what()));
  }
}

/// Describes the exception that is being handled.
JobFailure current_failure() {
  try {
    throw;
  } catch (const JobFailure& failure) {
    return failure;
  } catch (const InputError& error) {
    return JobFailure(error.what(), std::nullopt, 2);
  } catch (...) {
    return JobFailure(console::current_exception_text());
  }
}

}  // namespace

int run_master(App& app, std::vector<std::string> command_line) {
  const std::string app_name = std::filesystem::path(command_line.front()).filename();
  Options options;
  app.options(options);
  config::JobFlags flags;
  config::CommandLine parser(app_name);
  parser.add_group("Options", options);
  parser.add_group("Options of every job", flags.job.options);
  parser.add_group("On a cluster", flags.cluster.options);
  parser.add_group("Reading and writing files", flags.files.options);
  auto values = parser.parse(std::span(command_line).subspan(1));
  if (!values) return 0;

  const SignalGuard signals;
  launch::raise_descriptor_limit();
  const std::array groups{&flags.job.options, &flags.cluster.options, &flags.files.options};
  for (const Options* group : groups) config::store(*group, *values);
  JobState state(app_name, config::load(flags.layers.files, flags.layers.definitions));
  for (const Options* group : groups) config::merge_with_config(*group, *values, state.config);
  for (const auto& option : options.specs()) state.app_options.push_back(option.name);
  Reports reports(state.config);

  std::optional<JobFailure> failure;
  try {
    config::merge_with_config(options, *values, state.config);
    config::store(options, *values);
    state.spec.option_values = *values;
    static_cast<void>(state.settings());  // A bad setting is refused before `prepare` does any work.
    enter_in_job_list(state, command_line);
    command_line.front() = launch::own_executable();
    run_job(app, state, command_line);
  } catch (...) {
    failure = current_failure();
  }

  try {
    reports.publish(state, failure ? &*failure : nullptr);
  } catch (const std::exception& error) {
    // The job's own failure matters more, and must stay the last line.
    if (failure) console::warn(fmt::format("the report was not written: {}", error.what()));
    if (!failure) failure = current_failure();
  }
  auto keys_read = state.config.keys_read();
  keys_read.merge(state.keys_read_by_peers);
  config::warn_of_unread(flags.layers.definitions, keys_read, !failure);
  if (state.record) state.record->set_state(failure ? "failed" : "succeeded", failure ? failure->what() : "");
  if (!failure) return 0;
  for (const JobState::Output& output : state.outputs) {
    if (output.published)
      console::warn(fmt::format("{} was complete, and was published before the failure", output.path.string()));
  }
  if (failure->status != 128 + SIGPIPE) console::fail(*failure);
  return failure->status;
}

}  // namespace bsp::master
