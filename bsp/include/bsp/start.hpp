/// \file
/// Running a job from another program, as a call.
///
///     bsp::JobHandle job = bsp::start({.app = "matmul", .args = {"-a", "A.npy", "-b", "B.npy", "-o", "C.npy"}});
///     const bsp::JobResult result = job.wait();
///     if (result.failure) std::puts(result.failure->message.c_str());
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <bsp/channel.hpp>
#include <bsp/io/window.hpp>
#include <bsp/job.hpp>
#include <bsp/messages.hpp>

namespace bsp {
namespace wire {
class Mailbox;
}

/// Where a job that was started by a call prints.
enum class Printing : std::uint8_t {
  captured,  ///< Into memory, for JobResult::out and JobResult::err.
  inherited  ///< To the caller's own stdout and stderr.
};

/// A matrix in a file that the caller has open, such as one from `memfd_create`. The job maps it where it lies.
struct LentMatrix {
  /// The open file. The caller may close it once start() has returned, but must not change the entries until the job
  /// ends.
  int descriptor = -1;
  /// Where the entries lie in it.
  io::Window window;
};

/// What start() should run. Only `app` is required.
struct JobRequest {
  /// The path of an app's executable, or the name of a shipped app, as `bsp-submit` takes it. A relative path starts at
  /// the caller's working directory, and not at `directory`.
  std::string app;
  /// The app's command line, one word in each string. No shell sees it.
  std::vector<std::string> args{};
  /// The number of peers, as `--peers` gives it. Zero leaves the choice to `args` or to the app.
  int peers = 0;
  /// Configuration keys, as `-D` sets them. `${key}` in a value is a reference to another key.
  std::map<std::string, std::string> config{};
  /// Variables that the job gets on top of the caller's environment.
  std::map<std::string, std::string> environment{};
  /// The job's working directory. If it is empty, the job has the caller's.
  std::filesystem::path directory{};
  /// Where the job prints.
  Printing printing = Printing::captured;
  /// Input matrices that have no path. Where `args` gives one of these names for a path, the job reads that matrix. For
  /// the peers of a cluster, one that lies only in memory is saved in the job's folder until the job ends.
  std::map<std::string, LentMatrix> lent_matrices{};
  /// Open, empty files that take outputs in the same way. The extension of a name gives the format. Such a file is
  /// complete only if the job succeeds, and JobResult::outputs does not list it.
  std::map<std::string, int> lent_outputs{};
  /// What the master reads on its stdin.
  std::string input{};
};

/// How far a job has come. The figures of the peers are up to a few tenths of a second old.
struct JobProgress {
  /// The steps of a job, in order.
  enum class Stage : std::uint8_t {
    preparing,  ///< The master is checking the inputs.
    running,    ///< The peers are starting or working.
    finishing,  ///< The master is completing and publishing the outputs.
    ended       ///< JobHandle::wait() will not block.
  };

  /// The step that the job is in.
  Stage stage = Stage::preparing;
  /// It is 0 before the peers start, 1 from then on, and one more after each restart.
  int attempt = 0;
  /// The superstep of the slowest peer.
  std::int64_t superstep = 0;
  /// That peer's round, if it has entered a Peer::rounds() loop.
  std::optional<int> round{};
  /// The share of the work that is done, from 0 to 1, if the app calls Peer::progress().
  std::optional<double> fraction{};
};

/// Why a job did not succeed.
struct JobFailure {
  /// The cause, as `bsp-submit` prints it in its last line.
  std::string message;
  /// The peer at fault, if one is.
  std::optional<int> peer{};
  /// The superstep that this peer was in.
  std::optional<std::int64_t> superstep{};
  /// What the peer that failed had passed to Peer::explain_failure().
  std::string details{};
};

/// How a job ended, and what it gave. A result is a plain value, which does not depend on its handle.
class JobResult {
 public:
  /// The exit status that `bsp-submit` would have: 0 for success, 1 for a failure, 2 for bad usage or bad input, and
  /// 128 + n if signal n stopped the job.
  int status = 0;
  /// It is set if, and only if, `status` is not 0.
  std::optional<JobFailure> failure;
  /// It is true if JobHandle::cancel() stopped the job.
  bool cancelled = false;
  /// The sums of the peers' counters. There are none if the job failed before its peers had all ended.
  Counters counters;
  /// What the app passed to Job::add_figure().
  Figures figures;
  /// The absolute paths of the outputs that were published, by name.
  std::map<std::string, std::filesystem::path> outputs;
  /// What the job printed on stdout, if that was captured.
  std::string out;
  /// What the job printed on stderr, if that was captured.
  std::string err;

  /// Returns what the peers passed to Peer::report() under `name`, by peer and then in order.
  ///
  /// Throws MisuseError if the app reported another type under that name. The type's name counts too, so share its
  /// declaration with the app.
  template <class T>
  [[nodiscard]] Messages<T> reports(const Value<T>& name) const {
    return Messages<T>(reported(name.tag()));
  }

 private:
  friend class JobHandle;
  [[nodiscard]] std::shared_ptr<const detail::Mail> reported(const detail::Tag& tag) const;

  std::shared_ptr<const wire::Mailbox> reports_;
};

/// A job that start() has started. Any thread may call it, also while another is in wait().
///
/// The job never outlives its handle or its caller. Destroying the handle cancels a job that is still running and waits
/// for its end, and a job whose caller dies cancels itself.
class JobHandle {
 public:
  /// Takes over the job. `other` may then only be destroyed or assigned to.
  JobHandle(JobHandle&& other) noexcept;
  /// Ends this handle's job as the destructor does, and takes over the job of `other`.
  JobHandle& operator=(JobHandle&& other) noexcept;
  /// Cancels the job unless it has ended, and blocks until it has.
  ~JobHandle();

  /// Returns how far the job has come. It does not block.
  [[nodiscard]] JobProgress progress() const;

  /// Asks the job to stop, and returns at once. The job ends within a few seconds, and leaves no process and no partial
  /// output behind. A job that has already published its outputs keeps them.
  void cancel();

  /// Blocks until the job has ended, and returns its result. A job that fails gives a result, and not an exception.
  /// Later calls return the same result.
  JobResult wait();

  /// Blocks for at most `patience`, and returns true if the job has ended.
  [[nodiscard]] bool wait_for(std::chrono::milliseconds patience) const;

  /// Returns what the job has printed on stdout so far, from byte `from` on. It is empty unless the printing is
  /// captured.
  [[nodiscard]] std::string out(std::size_t from = 0) const;
  /// Returns the same for stderr.
  [[nodiscard]] std::string err(std::size_t from = 0) const;

  /// Returns the process id of the job's master, which is a child of the caller.
  [[nodiscard]] pid_t master() const;

 private:
  class State;
  friend JobHandle start(const JobRequest& request);
  explicit JobHandle(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Starts a job in processes of its own, and returns without waiting for it.
///
/// It leaves the caller's signal handlers, environment and working directory alone, and starts no thread. Several
/// threads may start jobs at once, and so may a peer of another job.
///
/// Throws InputError if the app does not exist or cannot be run. Every later error, a wrong flag included, comes back
/// in the JobResult.
[[nodiscard]] JobHandle start(const JobRequest& request);

}  // namespace bsp
