#include "bsp/master/run_master.hpp"

#include "bsp/config/command_line.hpp"
#include "bsp/config/layers.hpp"
#include "bsp/console.hpp"
#include "bsp/launch/process.hpp"
#include "bsp/master/report.hpp"
#include "bsp/master/signals.hpp"
#include "bsp/master/supervisor.hpp"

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

/// Fixes all that the peers need to know.
void complete_spec(Job& job, JobState& state) {
  const config::Settings settings = state.settings();
  if (settings.debug_peer >= job.peer_count()) {
    state.config.reject("bsp.debug.peer", fmt::format("the peers are 0 to {}", job.peer_count() - 1));
  }
  state.spec.threads = launch::share_threads(state.resources.cores, job.peer_count(), settings.threads);
  state.spec.input_memory = state.inputs ? state.inputs->bytes_held() : 0;
  state.spec.memory =
      std::max(job.memory() - std::min(job.memory(), state.spec.input_memory), config::least_memory / 2);
  state.spec.config = state.config.entries();
  state.run_budget = {.bytes_left = state.spec.memory / 4, .scratch_dir = settings.scratch_dir};
  if (settings.debug) {
    state.spec.log_dir = job.path("logs");
    std::filesystem::create_directories(state.spec.log_dir);
    job.log("Peer logs are in {}", state.spec.log_dir);
  }
}

void run_job(App& app, JobState& state, const std::vector<std::string>& peer_command) {
  Job job(state);
  prepare(app, job);
  complete_spec(job, state);

  state.step = Step::peers;
  supervise(state, peer_command);
  for (const JobState::Output& output : state.outputs) output.file->finish();
  state.counters["bsp.bytes.spilled"] += static_cast<std::int64_t>(state.run_budget.bytes_spilled);

  state.step = Step::finish;
  app.finish(job);
  console::out("");  // What `finish` printed is part of the result, and must not be lost either.
  job.publish();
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
  parser.add_group("Reading and writing files", flags.files.options);
  auto values = parser.parse(std::span(command_line).subspan(1));
  if (!values) return 0;

  const SignalGuard signals;
  config::store(flags.job.options, *values);
  config::store(flags.files.options, *values);
  JobState state(app_name, config::load(flags.layers.files, flags.layers.definitions));
  config::merge_with_config(flags.job.options, *values, state.config);
  config::merge_with_config(flags.files.options, *values, state.config);
  std::optional<Report> report;
  if (const auto path = state.config.find("bsp.report.file")) report.emplace(*path);

  std::optional<JobFailure> failure;
  try {
    config::merge_with_config(options, *values, state.config);
    config::store(options, *values);
    state.spec.option_values = *values;
    static_cast<void>(state.settings());  // A bad setting is refused before `prepare` does any work.
    command_line.front() = launch::own_executable();
    run_job(app, state, command_line);
  } catch (...) {
    failure = current_failure();
  }

  if (report) report->publish(state, failure ? &*failure : nullptr);
  auto keys_read = state.config.keys_read();
  keys_read.merge(state.keys_read_by_peers);
  config::warn_of_unread(flags.layers.definitions, keys_read, !failure);
  if (!failure) return 0;
  for (const JobState::Output& output : state.outputs) {
    if (output.published)
      console::warn(fmt::format("{} was complete, and was published before the failure", output.path.string()));
  }
  if (failure->status != 128 + SIGPIPE) console::fail(*failure);
  return failure->status;
}

}  // namespace bsp::master
