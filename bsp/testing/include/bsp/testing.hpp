// Runs jobs on real peer processes from GoogleTest cases. Link bsp::testing, which also supplies `main`.
//
//   TEST(Ring, PassesAToken) {
//     const auto result = bsp::testing::run({.peers = 3}, [](bsp::Peer& peer) {
//       peer.send((peer.index() + 1) % peer.count(), token, peer.index());
//       peer.sync();
//       EXPECT_EQ(peer.messages(token).size(), 1);
//     });
//     EXPECT_TRUE(result.succeeded());
//   }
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

/// Kills a peer once: at the end of a superstep, or at the top of a round. The job takes a checkpoint in every round,
/// unless `bsp.checkpoint.interval` is set, so state that `rounds` does not name shows as a different result.
struct Kill {
  int peer = 0;
  std::optional<std::int64_t> superstep{};
  std::optional<int> round{};
};

struct JobOptions {
  /// Zero leaves the number to the app.
  int peers = 2;
  /// The rest of the command line.
  std::vector<std::string> args{};
  /// As -D would set them.
  std::map<std::string, std::string> config{};
  std::map<std::string, std::string> environment{};
  /// The test fails if the job succeeds without coming to that point.
  std::optional<Kill> kill{};
  /// A job that takes longer is killed, and the test fails.
  std::chrono::seconds timeout{120};
};

struct Failure {
  std::string message;
  /// Set if one peer is to blame.
  std::optional<int> peer{};
  std::optional<std::int64_t> superstep{};
};

struct Result {
  /// Use it in EXPECT_TRUE, which then shows the job's stderr if it failed.
  [[nodiscard]] ::testing::AssertionResult succeeded() const;
  /// Whether the job failed with a message that contains `text`.
  [[nodiscard]] ::testing::AssertionResult failed_with(std::string_view text) const;

  /// The lines that one peer printed or logged, without their tags.
  [[nodiscard]] std::vector<std::string> log(int peer) const;
  /// The contents of a published output, by its name.
  [[nodiscard]] std::string text(const std::string& output) const;
  [[nodiscard]] io::Matrix matrix(const std::string& output) const;

  /// The master's exit status, or 128 + n if signal n killed it.
  int status = 0;
  std::string out;
  std::string err;
  /// Its message is empty if the job succeeded.
  Failure failure;
  Counters counters;
  std::map<std::string, std::filesystem::path> outputs;
};

/// A folder for the running test's files, which is removed when the test ends.
const std::filesystem::path& directory();
/// Writes a file there, and returns its path.
std::filesystem::path write_file(const std::filesystem::path& name, std::string_view contents);
std::string read_file(const std::filesystem::path& path);

/// A job that runs in the background. Destroying it kills the job.
class RunningJob {
 public:
  /// `command` is an app's path, or bsp-submit's and an app's name.
  RunningJob(std::vector<std::string> command, const JobOptions& options);
  RunningJob(RunningJob&& other) noexcept;
  ~RunningJob();

  [[nodiscard]] pid_t master() const;
  /// Returns the rest of the first line, on stdout or stderr, that contains `text`. Throws if the job ends first.
  std::string wait_for(std::string_view text);
  /// Expectations that failed in the job's processes fail the test here, with their file, line and peer.
  Result finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// For a test program with its own `main`: call it in place of ::testing::InitGoogleTest.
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

/// Starts an App class of the test's own program.
template <std::derived_from<App> YourApp>
RunningJob start(const JobOptions& options = {}) {
  return detail::start_enlisted(detail::Enlisted<YourApp>::number, options);
}

/// Starts a lambda on every peer.
template <class Body>
RunningJob start(const JobOptions& options, const Body& /*body*/) {
  constexpr bool stateless = std::is_empty_v<Body> && std::is_default_constructible_v<Body>;
  static_assert(stateless,
                "bsp::testing: peers are other processes, so the lambda cannot capture; pass values in "
                "JobOptions::config. For a function, write run<function>(options)");
  return detail::start_enlisted(detail::Enlisted<std::conditional_t<stateless, Body, void (*)(Peer&)>>::number,
                                options);
}

template <std::derived_from<App> YourApp>
Result run(const JobOptions& options = {}) {
  return start<YourApp>(options).finish();
}

template <class Body>
Result run(const JobOptions& options, const Body& body) {
  return start(options, body).finish();
}

template <void (*function)(Peer&)>
Result run(const JobOptions& options = {}) {
  return run(options, detail::Call<function>{});
}

/// Runs an app's executable.
inline Result run_app(const std::filesystem::path& executable, const JobOptions& options = {}) {
  return RunningJob({executable}, options).finish();
}

}  // namespace bsp::testing
