#include "bsp/master/signals.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "bsp/master/failure.hpp"
#include "io/leftover.hpp"

namespace bsp::master {
namespace {

std::atomic<const os::Wakeup*> deferred_to = nullptr;
std::atomic<int> interruption = 0;
std::atomic<bool> suspension = false;

[[noreturn]] void end_now(int number) {
  io::Leftover::remove_all();
  ::_exit(128 + number);
}

void on_signal(int number) {
  const int saved_errno = errno;
  const os::Wakeup* wakeup = deferred_to;
  if (number == SIGTSTP) {
    if (wakeup == nullptr) ::kill(::getpid(), SIGSTOP);
    suspension = wakeup != nullptr;
  } else if (number != SIGCHLD) {
    if (wakeup == nullptr) end_now(number);
    // The master may be stuck on a reader of its output, so it gets one second. The peers then end by themselves.
    if (int none = 0; interruption.compare_exchange_strong(none, number)) {
      std::signal(SIGALRM, [](int) { end_now(interruption); });
      ::alarm(1);
    }
  }
  if (wakeup != nullptr) wakeup->notify();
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
  if (interruption != 0) ::alarm(0);
  for (const auto& [number, earlier] : replaced_) ::sigaction(number, &earlier, nullptr);
}

DeferredSignals::DeferredSignals() {
  interruption = 0;
  deferred_to = &wakeup();
}

DeferredSignals::~DeferredSignals() { deferred_to = nullptr; }

const os::Wakeup& DeferredSignals::wakeup() {
  // It outlasts every job, since a handler on another thread may still be using it.
  static const os::Wakeup wakeup;
  return wakeup;
}

bool DeferredSignals::is_interrupted() { return interruption != 0; }

void DeferredSignals::throw_if_interrupted() {
  if (const int number = interruption) {
    throw JobError(fmt::format("stopped by SIG{}", ::sigabbrev_np(number)), std::nullopt, 128 + number);
  }
}

bool DeferredSignals::take_suspension() { return suspension.exchange(false); }

}  // namespace bsp::master
