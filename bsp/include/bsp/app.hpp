#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string_view>

namespace bsp {

class Job;
class Options;
class Peer;

/// An app's steps, in the order in which they run. The master and each peer have their own object, so a peer never
/// sees a member that `prepare` set: pass such values with Job::share and Peer::report.
class App {
 public:
  virtual ~App() = default;

  /// In every process: declares the app's flags.
  virtual void options(Options& /*options*/) {}
  /// In the master, before any peer starts: checks inputs, declares outputs and plans.
  /// A std::invalid_argument from here counts as bad usage, as an InputError does anywhere.
  virtual void prepare(Job& /*job*/) {}

  virtual void setup(Peer& /*peer*/) {}
  virtual void bsp(Peer& peer) = 0;
  virtual void cleanup(Peer& /*peer*/) {}

  /// In the master, once every peer has ended and every output is complete. Throwing keeps the outputs unpublished.
  virtual void finish(Job& /*job*/) {}
};

/// Call it from `main`, and return what it returns: the job's exit status.
/// The peers are fresh executions of the same program, and in them it destroys the app and does not return.
int run(int argc, char** argv, std::unique_ptr<App> app);

template <std::derived_from<App> YourApp>
int run(int argc, char** argv) {
  return run(argc, argv, std::make_unique<YourApp>());
}

/// Runs a job whose peers each call `body`.
int run(int argc, char** argv, std::function<void(Peer&)> body);

/// The library's version, such as "0.1.0".
std::string_view version();

}  // namespace bsp
