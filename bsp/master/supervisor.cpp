#include "bsp/master/supervisor.hpp"

#include "bsp/master/attempt.hpp"
#include "bsp/master/signals.hpp"

namespace bsp::master {

namespace {

JobError with_ending(const JobError& failure, const std::string& ending) {
  return JobError(failure.what() + ending, failure.culprit, failure.status);
}

/// Work that was saved after an input changed may be of the new contents, so none of it may be resumed.
void require_unchanged_inputs(JobState& job, Recovery& recovery) {
  try {
    job.plan().require_unchanged_inputs();
  } catch (const InputError&) {
    recovery.discard();
    throw;
  }
}

void attempt_until_done(JobState& job, Recovery& recovery, const std::vector<std::string>& command,
                        const std::filesystem::path& directory, const std::function<void()>& on_delivery) {
  const config::Settings settings = job.plan().settings();
  Terminal terminal(settings.quiet, job.plan().spec().log_dir);
  while (true) {
    job.results().count_attempt();
    const int attempts = job.results().attempts();
    try {
      return Attempt(job, recovery, terminal, command, directory).run(on_delivery);
    } catch (const JobError& failure) {
      if (!failure.is_retryable || job.step() != JobState::Step::peers) throw;
      require_unchanged_inputs(job, recovery);
      const bool restarts = job.plan().launcher() == nullptr || job.plan().launcher()->starts_keepers();
      if (!restarts || attempts == settings.max_attempts) {
        throw with_ending(
            failure, fmt::format("{}{}", attempts > 1 ? fmt::format(", in the last of {} attempts", attempts) : "",
                                 settings.checkpoint_dir.empty() ? "" : "; the same command with --resume carries on"));
      }
      const std::string start = recovery.roll_back();
      terminal.print(false, fmt::format("bsp: {}; restarting {} (attempt {} of {})\n", failure.what(), start,
                                        attempts + 1, settings.max_attempts));
    }
  }
}

}  // namespace

void supervise(JobState& job, Recovery& recovery, const std::vector<std::string>& command,
               const std::filesystem::path& directory, const std::function<void()>& finish) {
  const auto complete = [&] {
    DeferredSignals::throw_if_interrupted();
    if (job.step() != JobState::Step::peers) return;
    require_unchanged_inputs(job, recovery);
    job.results().complete(job.outputs().bytes_spilled());
    finish();
  };
  {
    const DeferredSignals deferred;
    attempt_until_done(job, recovery, command, directory,
                       job.plan().finishes_while_peers_exit() ? std::function<void()>(complete) : nullptr);
  }
  complete();
}

}  // namespace bsp::master
