#pragma once

#include <csignal>
#include <utility>
#include <vector>

#include "bsp/os/wakeup.hpp"

namespace bsp::master {

/// While it lives, SIGINT, SIGTERM, SIGHUP and SIGPIPE end the master with status 128 + n and no partial file left.
/// One may exist at a time.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

 private:
  std::vector<std::pair<int, struct sigaction>> replaced_;
};

/// While it lives, those signals are only noted, so that the master can stop its peers first. So is Ctrl-Z.
/// Any of them, and the end of any child, notifies `wakeup`.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  static const os::Wakeup& wakeup();
  static bool is_interrupted();
  /// Throws JobError if a signal has asked the master to end.
  static void throw_if_interrupted();
  /// Whether the user has asked to suspend the job since the last call.
  static bool take_suspension();
};

}  // namespace bsp::master
