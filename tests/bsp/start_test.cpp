// bsp::start: a job as a call from another program.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <thread>

#include "bsp/os/process.hpp"
#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using namespace std::chrono_literals;
using bsp::JobHandle;
using bsp::JobResult;
using bsp::Peer;
using Stage = bsp::JobProgress::Stage;

constexpr bsp::Value<std::string> greeting{"greeting"};
constexpr bsp::Value<bsp::Array<double>> ramp{"ramp"};
constexpr bsp::LineOutput said_lines{"lines"};

/// Reports, counts and writes something, and then behaves as its --mode says.
struct Subject : bsp::App {
  std::string word = "hello";
  std::string mode;

  void options(bsp::Options& options) override {
    options.add("word", word, "what to report");
    options.add("mode", mode, "how to go on");
  }

  void prepare(bsp::Job& job) override {
    job.add_output(said_lines, "lines.txt");
    if (mode == "crash in prepare") std::raise(SIGKILL);
    if (mode == "hang in prepare") hang();
    if (mode == "ignore signals") {
      std::signal(SIGTERM, SIG_IGN);
      hang();
    }
  }

  void bsp(Peer& peer) override {
    peer.report(greeting, fmt::format("{} from {}", word, peer.index()));
    peer.report(ramp, std::vector<double>(100'000, peer.index()));
    peer.counter("peers") += 1;
    peer.write(said_lines, word);
    for (const int round : peer.rounds(3)) {
      peer.progress(round + 1, 4);
      if (round == 2 && mode == "throw" && peer.index() == 1) throw std::runtime_error("no luck");
      if (round == 2 && mode == "hang") hang();
      peer.sync();
    }
  }

  void finish(bsp::Job& job) override {
    job.publish();
    if (mode == "hang in finish") hang();
    fmt::print("done\n");
  }

  [[noreturn]] static void hang() {
    fmt::print("process {}\n", ::getpid());
    std::fflush(stdout);
    hang_quietly();
  }

  [[noreturn]] static void hang_quietly() {
    while (true) ::pause();
  }
};

/// The test program turns into the app when it finds the app's number in its environment.
bsp::JobRequest subject(std::vector<std::string> args = {}, const std::string& folder = "job") {
  return {.app = bsp::os::own_executable(),
          .args = std::move(args),
          .peers = 2,
          .environment = {{"BSP_TEST_PROGRAM", std::to_string(bsp::testing::detail::Enlisted<Subject>::number)},
                          {"XDG_STATE_HOME", directory() / "state"}},
          .directory = write_file(folder + "/present", "").parent_path()};
}

template <class Condition>
void await(Condition is_met) {
  for (const auto deadline = std::chrono::steady_clock::now() + 60s; !is_met(); std::this_thread::sleep_for(2ms))
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
}

/// Waits until `count` processes of the job hang, and returns their ids.
std::vector<pid_t> hanging(const JobHandle& job, std::size_t count) {
  std::vector<pid_t> found;
  await([&] {
    found.clear();
    const std::string out = job.out();
    for (std::size_t at = 0; (at = out.find("process ", at)) != std::string::npos && out.ends_with('\n');)
      found.push_back(std::stoi(out.substr(at += 8)));
    return found.size() == count;
  });
  return found;
}

/// A zombie counts as gone, because a container may have no init that reaps orphans.
bool is_gone(pid_t process) {
  std::string state;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), state);
  return state.empty() || state.find(") Z ") != std::string::npos;
}

TEST(Start, TheResultHasTheCountersReportsOutputsAndText) {
  JobHandle job = bsp::start(subject({"--word", "it's $HOME; *"}));
  const JobResult result = job.wait();
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_FALSE(result.failure);
  EXPECT_EQ(result.counters.at("peers"), 2);
  EXPECT_EQ(result.counters.at("bsp.supersteps"), 3);
  EXPECT_THAT(result.reports(greeting).values(), ElementsAre("it's $HOME; * from 0", "it's $HOME; * from 1"));
  for (const auto& [from, values] : result.reports(ramp)) EXPECT_EQ(std::ranges::count(values, from), 100'000);
  EXPECT_EQ(result.reports(ramp).size(), 2);
  EXPECT_THROW(static_cast<void>(result.reports(bsp::Value<int>("greeting"))), bsp::MisuseError);
  EXPECT_EQ(result.outputs.at("lines"), directory() / "job/lines.txt");
  EXPECT_EQ(read_file(result.outputs.at("lines")), "it's $HOME; *\nit's $HOME; *\n");
  EXPECT_EQ(result.out, "done\n");
  EXPECT_EQ(job.progress().stage, Stage::ended);
  job.cancel();
  EXPECT_EQ(job.wait().status, 0);
}

TEST(Start, AFailureNamesThePeerTheSuperstepAndTheCause) {
  const JobResult result = bsp::start(subject({"--mode=throw"})).wait();
  EXPECT_EQ(result.status, 1);
  const bsp::JobFailure failure = result.failure.value_or(bsp::JobFailure{});
  EXPECT_EQ(failure.message, "peer 1 failed in superstep 2: no luck");
  EXPECT_EQ(failure.peer, 1);
  EXPECT_EQ(failure.superstep, 2);
  EXPECT_THAT(result.outputs, IsEmpty());
}

TEST(Start, BadUsageAndADeadMasterAreResultsToo) {
  for (const auto& [argument, status, text] : {std::tuple("--wrod=x", 2, "--word"),
                                               {"--conf=missing.xml", 2, "missing.xml"},
                                               {"--mode=crash in prepare", 137, "the master was killed by SIGKILL"}}) {
    const JobResult result = bsp::start(subject({argument})).wait();
    EXPECT_EQ(result.status, status);
    EXPECT_THAT(result.failure.value_or(bsp::JobFailure{}).message, HasSubstr(text));
  }
}

TEST(Start, WhatCannotBeRunThrows) {
  EXPECT_THAT([] { return bsp::start({.app = "no-such-app"}); }, refuses("neither an executable file nor a shipped"));
  EXPECT_THAT([] { return bsp::start(subject({std::string("a\0b", 3)})); }, refuses("zero byte"));
  auto request = subject();
  request.directory /= "missing";
  EXPECT_THAT([&] { return bsp::start(request); }, refuses("missing: is not a directory"));
}

TEST(Start, ProgressShowsWhereTheJobIsAndCancelStopsItFromAnotherThread) {
  JobHandle job = bsp::start(subject({"--mode=hang"}));
  const std::vector<pid_t> peers = hanging(job, 2);
  // Each peer's heartbeat comes by itself, and one is enough for the fraction. The round needs those of both.
  bsp::JobProgress progress;
  await([&] { return (progress = job.progress()).round == 2 && progress.fraction == 0.75; });
  EXPECT_EQ(std::tuple(progress.stage, progress.attempt, progress.superstep), std::tuple(Stage::running, 1, 2));
  EXPECT_FALSE(job.wait_for(1ms));

  auto waiting = std::async(std::launch::async, [&] { return job.wait(); });
  job.cancel();
  const JobResult result = waiting.get();
  EXPECT_TRUE(result.cancelled);
  EXPECT_EQ(result.status, 128 + SIGTERM);
  EXPECT_TRUE(std::ranges::all_of(peers, is_gone));
  EXPECT_THAT(names_in(directory() / "job"), ElementsAre("present"));
}

TEST(Start, CancelWorksInPrepareAndAgainstAnAppThatIgnoresIt) {
  for (const char* mode : {"--mode=hang in prepare", "--mode=ignore signals"}) {
    JobHandle job = bsp::start(subject({mode}));
    hanging(job, 1);
    EXPECT_EQ(job.progress().stage, Stage::preparing);
    job.cancel();
    EXPECT_TRUE(job.wait().cancelled);
  }
}

TEST(Start, AJobThatIsCancelledAfterPublishingListsItsOutputs) {
  JobHandle job = bsp::start(subject({"--mode=hang in finish"}));
  hanging(job, 1);
  EXPECT_EQ(job.progress().stage, Stage::finishing);
  job.cancel();
  const JobResult result = job.wait();
  EXPECT_TRUE(result.cancelled);
  EXPECT_EQ(read_file(result.outputs.at("lines")), "hello\nhello\n");
}

TEST(Start, DestroyingTheHandleEndsTheJob) {
  const std::vector<pid_t> peers = hanging(bsp::start(subject({"--mode=hang"})), 2);
  EXPECT_TRUE(std::ranges::all_of(peers, is_gone));
}

/// Runs `body` in a forked copy of the test, and returns its exit status.
template <class Body>
int in_child(Body body) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(body());
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

TEST(Start, AJobEndsWhenItsCallerDiesEvenIfAForkOfTheCallerLivesOn) {
  for (const bool forks : {false, true}) {
    const auto request = subject({"--mode=hang"});
    const int status = in_child([&] {
      const JobHandle job = bsp::start(request);
      std::vector<pid_t> processes = hanging(job, 2);
      processes.push_back(job.master());
      const pid_t survivor = forks ? ::fork() : -1;
      if (survivor == 0) Subject::hang_quietly();
      write_file("processes", fmt::format("{} {} {} {}", processes[0], processes[1], processes[2], survivor));
      return std::raise(SIGKILL);
    });
    ASSERT_EQ(status, 128 + SIGKILL);
    std::vector<pid_t> processes;
    ASSERT_TRUE(bsp::TextCodec<std::vector<pid_t>>::parse(read_file(directory() / "processes"), processes));
    await([&] { return std::ranges::all_of(std::span(processes).first(3), is_gone); });
    if (forks) ::kill(processes.back(), SIGKILL);
  }
}

TEST(Start, AForkThatDropsItsCopyOfTheHandleLeavesTheJobAlone) {
  std::optional<JobHandle> job = bsp::start(subject({"--mode=hang"}));
  hanging(*job, 2);
  in_child([&] {
    job.reset();
    return 0;
  });
  ::kill(job->master(), SIGINT);
  EXPECT_EQ(job->wait().status, 128 + SIGINT);
}

TEST(Start, ACallerMayIgnoreItsChildrenAndCloseItsStandardStreams) {
  const auto succeeding = subject();
  const auto failing = subject({"--mode=throw"});
  const int status = in_child([&] {
    std::signal(SIGCHLD, SIG_IGN);
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(descriptor);
    const JobResult good = bsp::start(succeeding).wait();
    return good.status == 0 && good.out == "done\n" && bsp::start(failing).wait().status == 1 ? 0 : 1;
  });
  EXPECT_EQ(status, 0);
}

/// All that a call must leave as it was.
auto state_of_process() {
  std::vector<void (*)(int)> handlers;
  for (int number = 1; number < SIGRTMIN; ++number) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  return std::tuple(handlers, environment, std::filesystem::current_path(), names_in("/proc/self/fd"));
}

TEST(Start, SeveralThreadsRunJobsAtOnceAndTheCallerIsLeftAlone) {
  constexpr int threads = 6;
  const auto before = state_of_process();
  std::vector<std::future<JobResult>> results;
  results.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    const std::string word = std::to_string(thread);
    results.push_back(std::async(std::launch::async,
                                 [request = subject({"--word", word}, word)] { return bsp::start(request).wait(); }));
  }
  for (int thread = 0; thread < threads; ++thread) {
    const JobResult result = results[thread].get();
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(read_file(result.outputs.at("lines")), fmt::format("{0}\n{0}\n", thread));
  }
  EXPECT_EQ(state_of_process(), before);
}

TEST(Start, AJobOutlivesTheThreadThatStartedIt) {
  JobHandle job = std::async(std::launch::async, [request = subject()] { return bsp::start(request); }).get();
  EXPECT_EQ(job.wait().status, 0);
}

}  // namespace
