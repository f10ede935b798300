#include "bsp/master/caller_link.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include <bsp/text.hpp>

#include "bsp/wire/environment.hpp"

namespace bsp::master {
namespace {

/// The socket closes when the caller dies, unless the caller has forked a child that lives on. A change of this
/// process's parent covers that case.
void end_with_caller(int socket, pid_t parent) {
  constexpr int check_milliseconds = 200;
  for (pollfd watched{socket, POLLIN, 0}; ::poll(&watched, 1, check_milliseconds) <= 0 && ::getppid() == parent;) {
  }
  ::kill(::getpid(), SIGTERM);
}

bool keep_from_children(int descriptor) { return ::fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0; }

std::optional<CallerLink> take_from_environment() {
  const char* text = std::getenv(wire::caller_variable);
  if (text == nullptr) return std::nullopt;
  std::vector<int> descriptors;
  if (!TextCodec<std::vector<int>>::parse(text, descriptors) || descriptors.size() != 2 ||
      !keep_from_children(descriptors[0]) || !keep_from_children(descriptors[1])) {
    throw InputError(fmt::format("{} is set, but the descriptors that it names were not passed on to this process",
                                 wire::caller_variable));
  }
  ::unsetenv(wire::caller_variable);
  std::thread(end_with_caller, descriptors[0], ::getppid()).detach();
  return CallerLink(io::File(io::Descriptor(descriptors[1]), "the result for the caller"));
}

}  // namespace

CallerLink* CallerLink::of_this_process() {
  static std::optional<CallerLink> link = take_from_environment();
  return link ? &*link : nullptr;
}

CallerLink::CallerLink(io::File file) : file_(std::move(file)), mapping_(file_, io::Mapping::Access::write) {
  if (mapping_.bytes().size() < sizeof(wire::CallerBoard) || board().version != wire::CallerBoard::current_version)
    throw InputError("this app and the program that started it use different releases of bsp");
  loans_ = detail::unpack<wire::Loans>(mapping_.bytes().subspan(sizeof(wire::CallerBoard), board().loan_bytes));
  for (const auto& [name, matrix] : loans_.matrices) keep_from_children(matrix.descriptor);
  for (const auto& [name, descriptor] : loans_.outputs) keep_from_children(descriptor);
}

void CallerLink::show_peers(int attempt, std::int64_t superstep, std::optional<int> round,
                            std::optional<double> fraction) {
  wire::CallerBoard& shown = board();
  shown.attempt = attempt;
  shown.superstep = superstep;
  shown.round = round.value_or(-1);
  shown.fraction = fraction.value_or(-1);
  // Peers may still be exiting when finish() begins.
  if (shown.stage == JobProgress::Stage::preparing) shown.stage = JobProgress::Stage::running;
}

void CallerLink::hand_over(const wire::Outcome& outcome) {
  const detail::Bytes bytes = detail::flatten(outcome);
  board().outcome_bytes = 0;
  file_.write_at(sizeof(wire::CallerBoard), bytes);
  board().outcome_bytes = bytes.size();
}

}  // namespace bsp::master
