#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string_view>

namespace bsp {

class Job;
class Options;
class Peer;

/// The base class of an app. Its functions are the steps of a job, in the order in which they run.
///
/// The master and each peer have an object of their own, so a peer never sees a member that prepare() has set. Pass
/// such values with Job::share() and Peer::report(). An exception that leaves any step fails the job.
class App {
 public:
  virtual ~App() = default;

  /// Declares the app's flags. It runs first, in the master and in every peer.
  virtual void options(Options& /*options*/) {}
  /// Checks the inputs, declares the outputs and plans the work. It runs in the master, before any peer starts.
  ///
  /// A std::invalid_argument from here counts as bad usage, as an InputError does in any step.
  virtual void prepare(Job& /*job*/) {}

  /// Runs in every peer, before bsp(). It runs again after a restart.
  virtual void setup(Peer& /*peer*/) {}
  /// Does the work of one peer. Every peer must make the same calls of Peer::sync() and of the collectives.
  virtual void bsp(Peer& peer) = 0;
  /// Runs in every peer after bsp() has returned. It does not run if bsp() throws.
  virtual void cleanup(Peer& /*peer*/) {}

  /// Looks at the results. It runs in the master, once every peer has ended and every output is complete. If it throws
  /// before Job::publish(), no output is published.
  virtual void finish(Job& /*job*/) {}
};

namespace detail {
/// `code` tells this app's class or function from every other. It is null if the app may hold values of its caller.
int run_app(int argc, char** argv, std::unique_ptr<App> app, const void* code);
}  // namespace detail

/// Runs a job with the given command line, and blocks until the job has ended. Call it from `main`, and return its
/// result, which is the job's exit status. It prints errors and does not throw them.
///
/// The peers are fresh executions of the same program, so the code before this call runs in every process. In a peer
/// the call destroys the app and exits the process. In the master it handles SIGINT, SIGTERM, SIGHUP and SIGCHLD until
/// it returns. Use start() to run a job without giving it your process.
///
/// A program can run only one app, because the peers stay in the first call. So a later call fails with status 1,
/// unless both calls are `run<YourApp>` with the same class or pass the same plain function. It also fails if it has
/// the arguments of a job that has just succeeded.
int run(int argc, char** argv, std::unique_ptr<App> app);

/// Runs a job whose processes each make a `YourApp`. In all else it is like the call that takes an App.
template <std::derived_from<App> YourApp>
int run(int argc, char** argv) {
  static char mark_of_class = 0;
  return detail::run_app(argc, argv, std::make_unique<YourApp>(), &mark_of_class);
}

/// Runs a job whose peers each call `body`. In all else it is like the call that takes an App.
int run(int argc, char** argv, std::function<void(Peer&)> body);

/// Returns the library's version, such as "0.1.0".
std::string_view version();

}  // namespace bsp
