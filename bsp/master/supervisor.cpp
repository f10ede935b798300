#include "bsp/master/supervisor.hpp"

#include "bsp/master/attempt.hpp"
#include "bsp/master/signals.hpp"

namespace bsp::master {

namespace {

JobFailure with_ending(const JobFailure& failure, const std::string& ending) {
  return JobFailure(failure.what() + ending, failure.culprit, failure.status);
}

/// Work that was saved after an input changed may be of the new contents, so none of it may be resumed.
void require_unchanged_inputs(const JobState& job, Recovery& recovery) {
  try {
    if (job.inputs) job.inputs->require_unchanged();
  } catch (const InputError&) {
    recovery.discard();
    throw;
  }
}

void attempt_until_done(JobState& job, Recovery& recovery, const std::vector<std::string>& command,
                        const std::filesystem::path& directory, const std::function<void()>& on_delivery) {
  const config::Settings settings = job.settings();
  Terminal terminal(settings.quiet, job.spec.log_dir);
  while (true) {
    ++job.attempts;
    try {
      return Attempt(job, recovery, terminal, command, directory).run(on_delivery);
    } catch (const JobFailure& failure) {
      if (!failure.is_accident || job.step != JobState::Step::peers) throw;
      require_unchanged_inputs(job, recovery);
      const bool restarts = !job.launcher || job.launcher->can_restart();
      if (!restarts || job.attempts == settings.max_attempts) {
        throw with_ending(
            failure,
            fmt::format("{}{}", job.attempts > 1 ? fmt::format(", in the last of {} attempts", job.attempts) : "",
                        settings.checkpoint_dir.empty() ? "" : "; the same command with --resume carries on"));
      }
      const std::string start = recovery.roll_back();
      terminal.print(false, fmt::format("bsp: {}; restarting {} (attempt {} of {})\n", failure.what(), start,
                                        job.attempts + 1, settings.max_attempts));
    }
  }
}

void gather_results(JobState& job) {
  std::ranges::stable_sort(job.reported, {}, [](const auto& report) { return report.first.from; });
  for (auto& [label, packet] : job.reported) job.reports.add(label.from, std::move(packet));
  for (const wire::Summary& summary : job.summaries) {
    for (const auto& [name, value] : summary.counters) job.counters[name] += value;
    job.counters["bsp.supersteps"] = summary.supersteps;
    job.counters["bsp.memory.peak"] =
        std::max(job.counters["bsp.memory.peak"], static_cast<std::int64_t>(summary.peak_memory));
    job.keys_read_by_peers.insert(summary.keys_read.begin(), summary.keys_read.end());
  }
  job.counters["bsp.attempts"] = job.attempts;
  job.counters["bsp.checkpoints"] = job.checkpoints;
  job.counters["bsp.bytes.spilled"] += static_cast<std::int64_t>(job.run_budget.bytes_spilled);
}

}  // namespace

void supervise(JobState& job, Recovery& recovery, const std::vector<std::string>& command,
               const std::filesystem::path& directory, const std::function<void()>& finish) {
  const auto complete = [&] {
    DeferredSignals::throw_if_interrupted();
    if (job.step != JobState::Step::peers) return;
    require_unchanged_inputs(job, recovery);
    gather_results(job);
    finish();
  };
  {
    const DeferredSignals deferred;
    attempt_until_done(job, recovery, command, directory,
                       job.finishes_while_peers_exit ? std::function<void()>(complete) : nullptr);
  }
  complete();
}

}  // namespace bsp::master
