#include "bsp/peer/debugging.hpp"

#ifdef BSP_BACKTRACE_HEADER
#include BSP_BACKTRACE_HEADER
#include <cxxabi.h>
#else
#include <execinfo.h>
#endif
#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <thread>

#include "bsp/console.hpp"
#include "io/leftover.hpp"
#include "io/mapped_file.hpp"

namespace bsp::peer {
namespace {

constexpr int most_frames = 48;

#ifdef BSP_BACKTRACE_HEADER

void ignore_error(void* /*data*/, const char* /*text*/, int /*number*/) {}

struct Walk {
  backtrace_state* state;
  int frame = 0;
  const char* function = nullptr;
};

int print_frame(void* data, std::uintptr_t address, const char* file, int line, const char* function) {
  Walk& walk = *static_cast<Walk*>(data);
  if (address == UINTPTR_MAX) return 1;
  walk.function = function;
  const auto take_symbol = [](void* found, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
    static_cast<Walk*>(found)->function = symbol;
  };
  if (function == nullptr) ::backtrace_syminfo(walk.state, address, take_symbol, ignore_error, &walk);
  const char* name = walk.function == nullptr ? "??" : walk.function;
  const char* readable = name[0] == '_' ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr) : nullptr;
  ::dprintf(STDERR_FILENO, "  #%d %.200s", walk.frame, readable == nullptr ? name : readable);
  if (file != nullptr) ::dprintf(STDERR_FILENO, " at %s:%d", file, line);
  ::dprintf(STDERR_FILENO, "\n");
  return static_cast<int>(++walk.frame == most_frames || std::strcmp(name, "main") == 0);
}

[[gnu::noinline]] void print_backtrace() {
  constexpr int own_frames = 3;  // This function, the handler, and the kernel's return from it.
  Walk walk{::backtrace_create_state(nullptr, 0, ignore_error, nullptr)};
  if (walk.state != nullptr) ::backtrace_full(walk.state, own_frames, print_frame, ignore_error, &walk);
}

#else

void print_backtrace() {
  std::array<void*, most_frames> frames{};
  ::backtrace_symbols_fd(frames.data(), ::backtrace(frames.data(), most_frames), STDERR_FILENO);
}

#endif

int fatal_signal = 0;

void end_by_fatal_signal(int /*number*/) { ::raise(fatal_signal); }

// Demangling allocates, which can deadlock in a process that crashed inside malloc. The alarm bounds that.
void on_crash(int number, siginfo_t* info, void* /*context*/) {
  if (const char* file = number == SIGBUS ? io::MappedFile::name_at(info->si_addr) : nullptr) {
    ::dprintf(STDERR_FILENO, "bsp: error: %s: was cut short, or its disk failed, while it was being read\n", file);
    io::Leftover::remove_all();
    ::_exit(2);
  }
  fatal_signal = number;
  std::signal(SIGALRM, end_by_fatal_signal);
  ::alarm(3);
  ::dprintf(STDERR_FILENO, "\nSIG%s, at:\n", ::sigabbrev_np(number));
  print_backtrace();
  ::raise(number);
}

bool is_traced() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "TracerPid:") {
  }
  return status >> word && word != "0";
}

}  // namespace

void print_backtrace_on_crash() {
  // A stack of its own lets the handler report a stack overflow.
  static std::array<std::byte, std::size_t{256} << 10> stack;
  stack_t current{};
  ::sigaltstack(nullptr, &current);
  const stack_t own{stack.data(), 0, stack.size()};
  if ((current.ss_flags & SS_DISABLE) != 0) ::sigaltstack(&own, nullptr);

  struct sigaction action{};
  action.sa_sigaction = on_crash;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND | SA_NODEFER);
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction earlier{};
    ::sigaction(number, nullptr, &earlier);
    // A sanitizer's report is better, but it knows nothing of files.
    if (earlier.sa_handler == SIG_DFL || number == SIGBUS) ::sigaction(number, &action, nullptr);
  }
}

void wait_for_debugger() {
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // Yama otherwise lets only an ancestor attach.
  console::err(fmt::format("waiting for a debugger; in another terminal, run: gdb -p {}\n", ::getpid()));
  while (!is_traced()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace bsp::peer
