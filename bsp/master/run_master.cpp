#include "bsp/master/run_master.hpp"

#include <array>

#include "bsp/config/command_line.hpp"
#include "bsp/config/layers.hpp"
#include "bsp/console.hpp"
#include "bsp/launch/job_directory.hpp"
#include "bsp/master/report.hpp"
#include "bsp/master/signals.hpp"
#include "bsp/master/supervisor.hpp"
#include "bsp/master/time_analysis.hpp"
#include "bsp/memory_plan.hpp"
#include "bsp/os/process.hpp"
#include "io/reclaim.hpp"
#include "io/store/location.hpp"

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

void finish(App& app, Job& job, JobState& state, const Recovery& recovery) {
  state.monitor().show_finishing();
  state.outputs().finish();
  state.advance_to(Step::finish);
  try {
    app.finish(job);
  } catch (...) {
    recovery.warn_of_kept_result();
    throw;
  }
  console::out("");  // What finish() printed is part of the result, and must not be lost either.
  job.publish();
}

void suggest_rings(JobState& state, config::Seconds elapsed) {
  const config::Settings settings = state.plan().settings();
  if (settings.quiet || settings.uses_rings || state.plan().launcher() != nullptr) return;
  if (const auto advice = advise_on_barriers(state.results().peers(), elapsed.count()))
    console::err(fmt::format("bsp: {}\n", *advice));
}

void run_job(App& app, JobState& state, const std::vector<std::string>& peer_command) {
  const auto started = std::chrono::steady_clock::now();
  Job job(state);
  JobPlan& plan = state.plan();
  plan.choose_launcher();
  prepare(app, job);
  if (state.step() == Step::ended_early) return console::out("");
  plan.complete();
  const std::filesystem::path scratch_dir = plan.settings().scratch_dir;
  state.outputs().set_budget(MemoryPlan(plan.memory()).finished_runs, scratch_dir);
  std::optional<launch::JobDirectory> directory(std::in_place, scratch_dir, io::random_number());
  Recovery recovery(state, directory->path());
  state.advance_to(Step::peers);
  supervise(state, recovery, peer_command, directory->path(), [&] {
    directory.reset();  // A signal during finish() would otherwise leave it behind.
    finish(app, job, state, recovery);
  });
  recovery.discard();
  suggest_rings(state, std::chrono::steady_clock::now() - started);
}

/// Describes the exception that is being handled.
JobError current_error() {
  try {
    throw;
  } catch (const JobError& error) {
    return error;
  } catch (const InputError& error) {
    return JobError(error.what(), std::nullopt, 2);
  } catch (...) {
    return JobError(console::current_exception_text());
  }
}

/// Checks the keys and writes the reports. Returns what the job ends with, which is `error` if it has failed already.
std::optional<JobError> conclude(JobState& state, Reports& reports, const std::vector<std::string>& definitions,
                                 std::optional<JobError> error) {
  const Config& config = state.plan().config();
  auto keys_read = config.keys_read();
  keys_read.insert(state.results().keys_read().begin(), state.results().keys_read().end());
  // This replaces the job's own error, or a test that expects that error would pass with a misspelt key.
  if (const auto complaint = config::find_unknown_key_if_strict(config, keys_read)) {
    if (error) console::warn(fmt::format("the job has also failed: {}", error->what()));
    error = JobError(*complaint, std::nullopt, 2);
  }
  try {
    reports.publish(state, error ? &*error : nullptr);
  } catch (const std::exception& unwritten) {
    // The job's own failure matters more, and must stay the last line.
    if (error) console::warn(fmt::format("the report was not written: {}", unwritten.what()));
    if (!error) error = current_error();
  }
  config::warn_of_unread(definitions, keys_read, !error);
  return error;
}

void record_results(JobState& state, wire::Outcome& outcome) {
  outcome.counters = state.results().counters();
  outcome.figures = state.results().figures();
  for (const auto& [name, path] : state.outputs().published()) outcome.outputs[name] = io::absolute_path(path);
  state.results().reports().for_each([&](int from, const detail::Packet& packet) {
    outcome.reports.push_back({from, packet.body, packet.attachments});
  });
}

void record_error(const JobError& error, wire::Outcome& outcome) {
  outcome.status = error.status;
  outcome.message = io::without_secrets(error.what());
  if (!error.culprit) return;
  outcome.peer = error.culprit->peer;
  outcome.superstep = error.culprit->superstep;
  outcome.details = error.culprit->details;
}

/// Fills in `outcome`. It throws only for an error in the command line or the configuration, before there is a job.
void parse_and_run(App& app, std::vector<std::string> command_line, CallerLink* caller, wire::Outcome& outcome) {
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
  if (!values) return;

  const SignalGuard signals;
  os::raise_descriptor_limit();
  const std::array groups{&flags.job.options, &flags.cluster.options, &flags.files.options};
  for (const Options* group : groups) config::store(*group, *values);
  JobState state(app_name, config::load(flags.layers.files, flags.layers.definitions), caller);
  JobPlan& plan = state.plan();
  for (const Options* group : groups) config::merge_with_config(*group, *values, plan.config());
  Reports reports(plan.config());

  std::optional<JobError> error;
  try {
    config::merge_with_config(options, *values, plan.config());
    config::store(options, *values);
    plan.set_options(options, *values);
    static_cast<void>(plan.settings());  // A bad setting is refused before prepare() does any work.
    state.monitor().enter_in_job_list(plan.config(), plan.name(), command_line);
    command_line.front() = os::own_executable();
    run_job(app, state, command_line);
  } catch (...) {
    error = current_error();
  }
  error = conclude(state, reports, flags.layers.definitions, std::move(error));
  record_results(state, outcome);
  state.monitor().show_end(error ? error->what() : nullptr);
  if (!error) return;
  for (const auto& [name, path] : state.outputs().published())
    console::warn(fmt::format("{} was complete, and was published before the failure", path.string()));
  // This is printed here, while the job's log still gets a copy.
  if (error->culprit && caller == nullptr) console::err(error->culprit->details);
  if (error->status != 128 + SIGPIPE) console::fail(*error);
  record_error(*error, outcome);
}

}  // namespace

int run_master(App& app, std::vector<std::string> command_line) {
  CallerLink* const caller = CallerLink::of_this_process();
  wire::Outcome outcome;
  try {
    parse_and_run(app, std::move(command_line), caller, outcome);
  } catch (const std::exception& error) {
    console::fail(error);
    record_error(current_error(), outcome);
  }
  if (caller != nullptr) caller->hand_over(outcome);
  return outcome.status;
}

}  // namespace bsp::master
