#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <thread>

#include <bsp/io/lines.hpp>
#include <bsp/testing.hpp>

#include "bsp/launch/process.hpp"
#include "bsp/testing/expectations.hpp"

namespace bsp::testing {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds poll_interval{1};

io::Descriptor create(const fs::path& path) {
  io::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) io::throw_errno("cannot write " + path.string());
  return file;
}

fs::path new_job_files() {
  static int jobs = 0;
  fs::path path = directory() / fmt::format(".job-{}", jobs++);
  fs::create_directory(path);
  create(path / "expectations");
  return path;
}

launch::Command job_command(std::vector<std::string> words, const JobOptions& options, const fs::path& files) {
  if (words.front().find('/') != std::string::npos) words.front() = fs::absolute(words.front());
  if (options.peers != 0) words.push_back(fmt::format("--peers={}", options.peers));
  words.push_back("--report=" + (files / "report.json").string());
  std::map<std::string, std::string> config = options.config;
  config.try_emplace("bsp.tasks.max.attempts", options.kill ? "2" : "1");  // A restart would hide a crash.
  if (const auto& kill = options.kill) {
    config.try_emplace("bsp.checkpoint.interval", "1");
    config["bsp.test.kill.peer"] = std::to_string(kill->peer);
    if (kill->superstep) config["bsp.test.kill.superstep"] = std::to_string(*kill->superstep);
    if (kill->round) config["bsp.test.kill.round"] = std::to_string(*kill->round);
  }
  for (const auto& [key, value] : config) words.push_back(fmt::format("-D{}={}", key, value));
  words.insert(words.end(), options.args.begin(), options.args.end());
  launch::Command command{std::move(words), options.environment, directory()};
  command.environment[expectations_variable] = files / "expectations";
  command.environment.try_emplace("BSP_CONF_DIR", files);    // The site's configuration has no say in a test.
  command.environment.try_emplace("XDG_STATE_HOME", files);  // Nor is it one of the user's jobs.
  return command;
}

void read_report(const fs::path& path, Result& result) {
  const auto report = nlohmann::json::parse(read_file(path));
  report.at("counters").get_to(result.counters);
  for (const auto& [name, file] : report.at("outputs").items()) result.outputs[name] = file.get<std::string>();
  if (!report.contains("failure")) return;
  const auto& failure = report.at("failure");
  result.failure.message = failure.at("message");
  if (!failure.contains("peer")) return;
  result.failure.peer = failure.at("peer").get<int>();
  result.failure.superstep = failure.at("superstep").get<std::int64_t>();
}

const fs::path& output_path(const Result& result, const std::string& name) {
  const auto found = result.outputs.find(name);
  if (found != result.outputs.end()) return found->second;
  throw std::out_of_range(fmt::format("the job published no output {:?}; its stderr:\n{}", name, result.err));
}

}  // namespace

struct RunningJob::State {
  State(std::vector<std::string> command, const JobOptions& options)
      : plans_kill(options.kill),
        deadline(Clock::now() + options.timeout),
        process(job_command(std::move(command), options, files), create(files / "out").get(),
                create(files / "err").get()) {}

  fs::path files = new_job_files();
  bool plans_kill;
  Clock::time_point deadline;
  launch::Process process;
};

RunningJob::RunningJob(std::vector<std::string> command, const JobOptions& options)
    : state_(std::make_unique<State>(std::move(command), options)) {}
RunningJob::RunningJob(RunningJob&& other) noexcept = default;
RunningJob::~RunningJob() = default;

pid_t RunningJob::master() const { return state_->process.pid(); }

std::string RunningJob::wait_for(std::string_view text) {
  while (true) {
    const bool over = state_->process.poll() || Clock::now() > state_->deadline;
    std::string printed;
    for (const char* stream : {"out", "err"}) {
      printed = read_file(state_->files / stream);
      const std::size_t found = printed.find(text);
      const std::size_t end = printed.find('\n', found);
      if (end != std::string::npos) return printed.substr(found + text.size(), end - found - text.size());
    }
    if (over) throw std::runtime_error(fmt::format("the job never printed {:?}; its stderr:\n{}", text, printed));
    std::this_thread::sleep_for(poll_interval);
  }
}

Result RunningJob::finish() {
  while (!state_->process.poll() && Clock::now() < state_->deadline) std::this_thread::sleep_for(poll_interval);
  const bool hung = !state_->process.poll();
  state_->process.signal(SIGKILL);
  const launch::Exit exit = state_->process.wait();

  Result result{exit.signal == 0 ? exit.status : 128 + exit.signal, read_file(state_->files / "out"),
                read_file(state_->files / "err")};
  if (fs::exists(state_->files / "report.json")) read_report(state_->files / "report.json", result);
  if (result.status != 0 && result.failure.message.empty()) {
    result.failure.message = fmt::format("the master {}: {}", exit.describe(), result.err);
  }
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
