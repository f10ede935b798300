#include "bsp/master/signals.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "bsp/master/failure.hpp"
#include "io/atomic_file.hpp"

namespace bsp::master {
namespace {

std::atomic<const launch::Wakeup*> deferred_to = nullptr;
std::atomic<int> interruption = 0;
std::atomic<bool> suspension = false;

void on_signal(int number) {
  const int saved_errno = errno;
  const bool ends_job = number != SIGCHLD && number != SIGTSTP;
  if (const launch::Wakeup* wakeup = deferred_to) {
    // A second signal does not wait, in case the master is blocked on its terminal. The peers then end by themselves.
    if (ends_job && interruption.exchange(number) != 0 && number != SIGPIPE) deferred_to = nullptr;
    if (number == SIGTSTP) suspension = true;
    wakeup->notify();
  } else if (number == SIGTSTP) {
    ::kill(::getpid(), SIGSTOP);
  }
  if (ends_job && deferred_to == nullptr) {
    io::discard_hidden_files();
    ::_exit(128 + number);
  }
  errno = saved_errno;
}

}  // namespace

SignalGuard::SignalGuard() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGTSTP, SIGCHLD, SIGXFSZ}) {
    struct sigaction earlier{};
    ::sigaction(number, nullptr, &earlier);
    if (number == SIGHUP && earlier.sa_handler == SIG_IGN) continue;  // Under nohup.
    struct sigaction action{};
    action.sa_handler = number == SIGXFSZ ? SIG_IGN : on_signal;  // The write then fails, and names its file.
    action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
    ::sigaction(number, &action, nullptr);
    replaced_.emplace_back(number, earlier);
  }
}

SignalGuard::~SignalGuard() {
  for (const auto& [number, earlier] : replaced_) ::sigaction(number, &earlier, nullptr);
}

DeferredSignals::DeferredSignals() {
  interruption = 0;
  deferred_to = &wakeup();
}

DeferredSignals::~DeferredSignals() { deferred_to = nullptr; }

const launch::Wakeup& DeferredSignals::wakeup() {
  // It outlasts every job, since a handler on another thread may still be using it.
  static const launch::Wakeup wakeup;
  return wakeup;
}

void DeferredSignals::throw_if_interrupted() {
  if (const int number = interruption) {
    throw JobFailure(fmt::format("stopped by SIG{}", ::sigabbrev_np(number)), std::nullopt, 128 + number);
  }
}

bool DeferredSignals::take_suspension() { return suspension.exchange(false); }

}  // namespace bsp::master
