/// \file
/// Runs jobs on real peer processes from GoogleTest cases. Link bsp::testing, which also supplies `main`.
///
///     TEST(Ring, PassesAToken) {
///       const auto result = bsp::testing::run({.peers = 3}, [](bsp::Peer& peer) {
///         peer.send((peer.index() + 1) % peer.count(), token, peer.index());
///         peer.sync();
///         EXPECT_EQ(peer.messages(token).size(), 1);
///       });
///       EXPECT_TRUE(result.succeeded());
///     }
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <bsp/bsp.hpp>

namespace bsp::testing {

/// Kills one peer once, so that the job has to recover.
///
/// The job then takes a checkpoint in every round, unless `bsp.checkpoint.interval` is set. State that Peer::rounds()
/// does not name therefore shows as a different result.
struct Kill {
  /// The index of the peer that dies.
  int peer = 0;
  /// If it is set, the peer dies at the end of this superstep.
  std::optional<std::int64_t> superstep{};
  /// If it is set, the peer dies at the top of this round.
  std::optional<int> round{};
};

/// How a test runs a job. The job has one attempt unless `kill` is set, so that a restart cannot hide a crash.
struct JobOptions {
  /// The number of peers. Zero leaves it to the app.
  int peers = 2;
  /// The rest of the command line. Relative paths start at directory().
  std::vector<std::string> args{};
  /// Configuration keys, as `-D` sets them.
  std::map<std::string, std::string> config{};
  /// Variables that the job gets on top of the test's environment.
  std::map<std::string, std::string> environment{};
  /// A peer to kill. The test fails if the job succeeds without coming to that point.
  std::optional<Kill> kill{};
  /// A job that takes longer is stopped, and the test fails.
  std::chrono::seconds timeout{120};
};

/// Why a job failed.
using Failure = JobFailure;

/// How a job under test has ended.
struct Result {
  /// Is true if the job ended with status 0. Use it in EXPECT_TRUE, which then shows the stderr of a job that failed.
  [[nodiscard]] ::testing::AssertionResult succeeded() const;
  /// Is true if the job failed with a message that contains `text`.
  [[nodiscard]] ::testing::AssertionResult failed_with(std::string_view text) const;

  /// Returns the lines that one peer printed or logged, without their tags.
  [[nodiscard]] std::vector<std::string> log(int peer) const;
  /// Returns the contents of the output of this name. Throws std::out_of_range if the job published none.
  [[nodiscard]] std::string text(const std::string& output) const;
  /// Returns the matrix output of this name. Throws std::out_of_range if the job published none.
  [[nodiscard]] io::Matrix matrix(const std::string& output) const;

  /// The master's exit status, or 128 + n if signal n killed it.
  int status = 0;
  /// All that the job printed on stdout.
  std::string out;
  /// All that the job printed on stderr.
  std::string err;
  /// Why the job failed. The message is empty if it succeeded.
  Failure failure;
  /// The sums of the peers' counters.
  Counters counters;
  /// The paths of the published outputs, by name.
  std::map<std::string, std::filesystem::path> outputs;
};

/// Returns a folder for the running test's files. Jobs run in it, and it is removed when the test ends.
const std::filesystem::path& directory();
/// Writes a file in directory(), with any folders that it needs, and returns its path. Throws std::system_error if it
/// cannot.
std::filesystem::path write_file(const std::filesystem::path& name, std::string_view contents);
/// Returns the contents of a file. Throws InputError if it cannot be read.
std::string read_file(const std::filesystem::path& path);

/// A job that runs in the background. Destroying it stops the job.
class RunningJob {
 public:
  /// Starts a job. `command` is an app's path, or the path of bsp-submit and an app's name. Throws InputError if it
  /// cannot be run.
  RunningJob(std::vector<std::string> command, const JobOptions& options);
  /// Takes over the job of `other`.
  RunningJob(RunningJob&& other) noexcept;
  ~RunningJob();

  /// Returns the process id of the job's master, to which a test can send signals.
  [[nodiscard]] pid_t master() const;
  /// Blocks until the job prints a line that contains `text`, on stdout or stderr, and returns the rest of that line.
  /// Throws std::runtime_error if the job ends or times out first.
  std::string wait_for(std::string_view text);
  /// Blocks until the job has ended, and returns its result. An expectation that failed in one of the job's processes
  /// fails the test here, with its file, its line and its peer.
  Result finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A test program that has its own `main` must call this in place of testing::InitGoogleTest. In the master and the
/// peers of a job under test, it does not return.
void init(int& argc, char** argv);

namespace detail {

using Main = int (*)(int argc, char** argv);

/// A job's processes are fresh executions of the test program, which find their code in a list made at start-up.
std::size_t enlist(Main main) noexcept;
RunningJob start_enlisted(std::size_t number, JobOptions options);

template <class Program>
struct Enlisted {
  static int main(int argc, char** argv) {
    if constexpr (std::is_base_of_v<App, Program>) {
      return bsp::run<Program>(argc, argv);
    } else {
      return bsp::run(argc, argv, Program{});
    }
  }
  static inline const std::size_t number = enlist(main);
};

template <void (*function)(Peer&)>
struct Call {
  void operator()(Peer& peer) const { function(peer); }
};

}  // namespace detail

/// Starts a job of an App class that is part of the test program, and returns without waiting for it.
template <std::derived_from<App> YourApp>
RunningJob start(const JobOptions& options = {}) {
  return detail::start_enlisted(detail::Enlisted<YourApp>::number, options);
}

/// Starts a job whose peers each call a lambda, and returns without waiting for it. The peers are other processes, so
/// the lambda cannot capture anything.
template <class Body>
RunningJob start(const JobOptions& options, const Body& /*body*/) {
  constexpr bool stateless = std::is_empty_v<Body> && std::is_default_constructible_v<Body>;
  static_assert(stateless,
                "bsp::testing: peers are other processes, so the lambda cannot capture; pass values in "
                "JobOptions::config. For a function, write run<function>(options)");
  return detail::start_enlisted(detail::Enlisted<std::conditional_t<stateless, Body, void (*)(Peer&)>>::number,
                                options);
}

/// Runs a job of an App class that is part of the test program, and blocks until it has ended.
template <std::derived_from<App> YourApp>
Result run(const JobOptions& options = {}) {
  return start<YourApp>(options).finish();
}

/// Runs a job whose peers each call a lambda without captures, and blocks until it has ended.
template <class Body>
Result run(const JobOptions& options, const Body& body) {
  return start(options, body).finish();
}

/// Runs a job whose peers each call `function`, and blocks until it has ended.
template <void (*function)(Peer&)>
Result run(const JobOptions& options = {}) {
  return run(options, detail::Call<function>{});
}

/// Runs an app's executable, and blocks until the job has ended.
inline Result run_app(const std::filesystem::path& executable, const JobOptions& options = {}) {
  return RunningJob({executable}, options).finish();
}

}  // namespace bsp::testing
