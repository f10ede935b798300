#include <atomic>
#include <cstdlib>
#include <sstream>

#include <bsp/io/lines.hpp>
#include <bsp/testing.hpp>

#include "bsp/testing/expectations.hpp"

namespace bsp::testing {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

fs::path new_job_files() {
  static std::atomic<int> jobs = 0;
  const std::string name = fmt::format(".job-{}/expectations", jobs++);
  return write_file(name, "").parent_path();
}

/// Returns the path of a program as a shell would find it, or `name` itself if there is none.
std::string on_path(const std::string& name) {
  const char* path = std::getenv("PATH");
  if (name.find('/') != std::string::npos || path == nullptr) return name;
  std::istringstream folders(path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (const fs::path program = fs::path(folder) / name; fs::is_regular_file(program)) return program;
  }
  return name;
}

JobRequest request_for(const std::vector<std::string>& command, const JobOptions& options, const fs::path& files) {
  std::map<std::string, std::string> config = options.config;
  config.try_emplace("bsp.tasks.max.attempts", options.kill ? "2" : "1");  // A restart would hide a crash.
  config.try_emplace("bsp.report.file", files / "report.json");            // Some counters are kept only for a report.
  if (const auto& kill = options.kill) {
    config.try_emplace("bsp.checkpoint.interval", "1");
    config["bsp.test.kill.peer"] = std::to_string(kill->peer);
    if (kill->superstep) config["bsp.test.kill.superstep"] = std::to_string(*kill->superstep);
    if (kill->round) config["bsp.test.kill.round"] = std::to_string(*kill->round);
  }
  // The job's flags must follow the whole command, whose second word may be the app's name.
  JobRequest request{.app = on_path(command.front()),
                     .args = {command.begin() + 1, command.end()},
                     .environment = options.environment,
                     .directory = directory()};
  if (options.peers != 0) request.args.push_back(fmt::format("--peers={}", options.peers));
  for (const auto& [key, value] : config) request.args.push_back(fmt::format("-D{}={}", key, value));
  request.args.insert(request.args.end(), options.args.begin(), options.args.end());
  request.environment[expectations_variable] = files / "expectations";
  request.environment.try_emplace("BSP_CONF_DIR", files);    // The site's configuration has no say in a test.
  request.environment.try_emplace("XDG_STATE_HOME", files);  // Nor is it one of the user's jobs.
  return request;
}

const fs::path& output_path(const Result& result, const std::string& name) {
  const auto found = result.outputs.find(name);
  if (found != result.outputs.end()) return found->second;
  throw std::out_of_range(fmt::format("the job published no output {:?}; its stderr:\n{}", name, result.err));
}

}  // namespace

struct RunningJob::State {
  State(const std::vector<std::string>& command, const JobOptions& options)
      : plans_kill(options.kill),
        deadline(Clock::now() + options.timeout),
        job(bsp::start(request_for(command, options, files))) {}

  fs::path files = new_job_files();
  bool plans_kill;
  Clock::time_point deadline;
  JobHandle job;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is public
RunningJob::RunningJob(std::vector<std::string> command, const JobOptions& options)
    : state_(std::make_unique<State>(command, options)) {}
RunningJob::RunningJob(RunningJob&& other) noexcept = default;
RunningJob::~RunningJob() = default;

pid_t RunningJob::master() const { return state_->job.master(); }

std::string RunningJob::wait_for(std::string_view text) {
  const JobHandle& job = state_->job;
  while (true) {
    const bool is_over = job.wait_for(std::chrono::milliseconds(1)) || Clock::now() > state_->deadline;
    for (const std::string& printed : {job.out(), job.err()}) {
      const std::size_t found = printed.find(text);
      const std::size_t end = printed.find('\n', found);
      if (end != std::string::npos) return printed.substr(found + text.size(), end - found - text.size());
    }
    if (is_over) throw std::runtime_error(fmt::format("the job never printed {:?}; its stderr:\n{}", text, job.err()));
  }
}

Result RunningJob::finish() {
  JobHandle& job = state_->job;
  const bool hung = !job.wait_for(std::chrono::ceil<std::chrono::milliseconds>(state_->deadline - Clock::now()));
  job.cancel();
  const JobResult ended = job.wait();
  Result result{ended.status, ended.out, ended.err, ended.failure.value_or(Failure{}), ended.counters, ended.outputs};
  // A master that has crashed leaves its cause somewhere in its stderr, above the backtrace.
  if (result.failure.message.starts_with("the master ")) result.failure.message += "; its stderr:\n" + result.err;
  replay_expectations(state_->files / "expectations");
  if (state_->plans_kill && result.status == 0 && result.counters["bsp.attempts"] == 1) {
    ADD_FAILURE() << "The job never came to the point that JobOptions::kill names.";
  }
  if (hung) ADD_FAILURE() << "The job ran past JobOptions::timeout, and was killed. Its stderr:\n" << result.err;
  return result;
}

::testing::AssertionResult Result::succeeded() const {
  if (status == 0) return ::testing::AssertionSuccess() << "the job succeeded";
  return ::testing::AssertionFailure() << "the job exited with status " << status << "; its stderr:\n" << err;
}

::testing::AssertionResult Result::failed_with(std::string_view text) const {
  if (status != 0 && failure.message.find(text) != std::string::npos)
    return ::testing::AssertionSuccess() << failure.message;
  return ::testing::AssertionFailure() << "the job exited with status " << status << "; its stderr:\n" << err;
}

std::vector<std::string> Result::log(int peer) const {
  const std::string tag = fmt::format("[peer {}] ", peer);
  std::vector<std::string> lines;
  for (const std::string* stream : {&out, &err}) {
    io::LineCursor cursor(*stream);
    while (const auto line = cursor.next()) {
      if (line->starts_with(tag)) lines.emplace_back(line->substr(tag.size()));
    }
  }
  return lines;
}

std::string Result::text(const std::string& output) const { return read_file(output_path(*this, output)); }
io::Matrix Result::matrix(const std::string& output) const { return io::read_matrix(output_path(*this, output)); }

}  // namespace bsp::testing
