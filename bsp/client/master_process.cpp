#include "bsp/client/master_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "bsp/wire/environment.hpp"

namespace bsp::client {
namespace {

using namespace std::chrono_literals;

/// A master takes at most a second to stop. One that takes this long has been frozen, or ignores the signal.
constexpr std::chrono::seconds time_to_clean_up{5};

/// Returns a copy of `descriptor` with a number above those of stdin, stdout and stderr. A caller that has closed those
/// would otherwise get their numbers for our files, and the child would overwrite one with another.
io::Descriptor above_standard_streams(int descriptor) {
  io::Descriptor copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) io::throw_errno("cannot start a job");
  return copy;
}

io::File memory_file(std::uint64_t size) { return {above_standard_streams(io::File::memory(size).fd()), "memory"}; }

std::string contents_of(const std::optional<io::File>& file, std::size_t from) {
  if (!file) return "";
  std::string text(std::max(file->size(), from) - from, '\0');
  file->read_at(from, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace

MasterProcess::MasterProcess(os::Command command, Printing printing, wire::Loans loans)
    : shared_(memory_file(sizeof(wire::CallerBoard))),
      mapping_(shared_, io::Mapping::Access::write),
      board_(new(mapping_.writable().data()) wire::CallerBoard),
      caller_(::getpid()) {
  if (printing == Printing::captured) {
    for (std::optional<io::File>* stream : {&out_, &err_})
      ::fcntl(stream->emplace(memory_file(0)).fd(), F_SETFL, O_APPEND);
  }
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) io::throw_errno("cannot start a job");
  socket_ = above_standard_streams(io::Descriptor(ends[0]).get());
  const io::Descriptor masters_end = above_standard_streams(io::Descriptor(ends[1]).get());
  command.inherited = {masters_end.get(), shared_.fd()};
  std::vector<io::Descriptor> lent;
  const auto pass_on = [&](int& descriptor) {
    descriptor = lent.emplace_back(above_standard_streams(descriptor)).get();
    command.inherited.push_back(descriptor);
  };
  for (auto& [name, matrix] : loans.matrices) pass_on(matrix.descriptor);
  for (auto& [name, descriptor] : loans.outputs) pass_on(descriptor);
  const detail::Bytes encoded = detail::flatten(loans);
  shared_.write_at(sizeof(wire::CallerBoard), encoded);
  board_->loan_bytes = encoded.size();
  command.environment[wire::caller_variable] = fmt::format("{} {}", masters_end.get(), shared_.fd());
  pid_ = process_.emplace(command, out_ ? out_->fd() : STDOUT_FILENO, err_ ? err_->fd() : STDERR_FILENO).pid();
}

MasterProcess::~MasterProcess() {
  if (::getpid() != caller_) {
    // This is a copy in a forked child, whose exit must not end its parent's job.
    if (process_) process_->abandon();
    return;
  }
  cancel();
  wait_until(Clock::time_point::max());
}

void MasterProcess::cancel() {
  const std::scoped_lock lock(mutex_);
  if (cancelled_at_ || !process_ || process_->poll()) return;
  cancelled_at_ = Clock::now();
  process_->signal(SIGTERM);
  process_->signal(SIGCONT);
}

bool MasterProcess::was_cancelled() const {
  const std::scoped_lock lock(mutex_);
  return cancelled_at_.has_value();
}

std::optional<os::Exit> MasterProcess::poll() {
  const std::scoped_lock lock(mutex_);
  if (!process_) return std::nullopt;
  if (const auto exit = process_->poll()) return exit;
  if (cancelled_at_ && Clock::now() >= *cancelled_at_ + time_to_clean_up) process_->signal(SIGKILL);
  return std::nullopt;
}

std::optional<os::Exit> MasterProcess::wait_until(Clock::time_point deadline) {
  // The socket closes a moment before the master can be reaped. It may also stay open, if some process has been forked
  // with the master's end. So the socket only shortens the pauses between looks at the process.
  constexpr Clock::duration longest_pause = 50ms;
  for (Clock::duration pause = 20us;;) {
    if (const auto exit = poll()) return exit;
    const Clock::duration left = deadline - Clock::now();
    if (left <= 0s) return std::nullopt;
    pollfd watched{socket_.get(), POLLIN, 0};
    const auto patience = std::chrono::ceil<std::chrono::milliseconds>(std::min(left, longest_pause));
    if (::poll(&watched, 1, static_cast<int>(patience.count())) <= 0) continue;
    std::this_thread::sleep_for(std::min(left, pause));
    pause = std::min(pause * 5 / 4, longest_pause);
  }
}

std::optional<wire::Outcome> MasterProcess::outcome() const {
  std::vector<std::byte> bytes(board_->outcome_bytes);
  if (bytes.empty()) return std::nullopt;
  shared_.read_at(sizeof(wire::CallerBoard), bytes);
  return detail::unpack<wire::Outcome>(std::span(std::as_const(bytes)));
}

std::string MasterProcess::out(std::size_t from) const { return contents_of(out_, from); }
std::string MasterProcess::err(std::size_t from) const { return contents_of(err_, from); }

}  // namespace bsp::client
