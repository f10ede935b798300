#include "bsp/peer/master_link.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <bsp/io/location.hpp>

#include "bsp/os/resources.hpp"
#include "io/reclaim.hpp"

namespace bsp::peer {
namespace {

constexpr std::chrono::milliseconds heartbeat_interval{100};
const std::string master_route = "master";

/// The master reads this process's stderr. That tells of its death even before the socket has connected.
bool stderr_has_lost_its_reader() {
  pollfd pipe{STDERR_FILENO, 0, 0};
  return ::poll(&pipe, 1, 0) == 1 && (pipe.revents & POLLERR) != 0;
}

/// The finished parts lie in a folder that the master holds as long as it lives. A dying master may close its socket a
/// moment before it lets go of that.
void reclaim_once_released(const std::filesystem::path& folder) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (std::error_code error; std::chrono::steady_clock::now() < deadline;) {
    io::reclaim(folder);
    if (!std::filesystem::exists(folder, error)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

MasterLink::MasterLink(transport::Network& network, launch::Invitation invitation)
    : invitation_(std::move(invitation)),
      board_(invitation_.job_directory, invitation_.count),
      status_{board_[invitation_.index], transport::LinkBoard(invitation_.count + 1)},
      socket_(network, invitation_.membership, invitation_.index, invitation_.count),
      next_heartbeat_(std::chrono::steady_clock::now() + heartbeat_interval) {
  socket_.socket().connect(invitation_.master_endpoint, master_route);
}

wire::JobSpec MasterLink::join(const wire::Address& address, std::uint64_t build) {
  socket_.send(master_route, wire::Kind::hello, std::pair(address, build));
  std::optional<transport::ControlMessage> message;
  while (!message || message->kind != wire::Kind::start) message = serve();
  auto spec = message->as<wire::JobSpec>();
  for (const wire::OutputSpec& output : spec.outputs) {
    if (output.route.kind == wire::Route::Kind::parts && !io::is_url(output.route.place))
      unpublished_.emplace_back(output.route.place);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) serve();
  });
  return spec;
}

void MasterLink::await_dismissal(const std::function<void()>& check) {
  stop_thread();
  while (!dismissed_) {
    check();
    serve();
  }
}

void MasterLink::report(const wire::Failure& failure) {
  stop_thread();
  failure_due_ = std::chrono::steady_clock::time_point::max();
  socket_.send(master_route, wire::Kind::failure, failure);
}

std::optional<transport::ControlMessage> MasterLink::serve() {
  socket_.socket().wait(std::array{wakeup_.fd()}, heartbeat_interval);
  if (auto message = socket_.receive()) {
    dismissed_ = dismissed_ || message->kind == wire::Kind::leave;
    return message;
  }
  if (socket_.socket().dropped_connection() || stderr_has_lost_its_reader()) follow_master();
  report_failure_if_caught();
  if (const auto now = std::chrono::steady_clock::now(); now >= next_heartbeat_) {
    next_heartbeat_ = now + heartbeat_interval / 2;
    status_.peak_memory = std::max(status_.peak_memory.load(), os::private_bytes());
    socket_.send(master_route, wire::Kind::heartbeat,
                 wire::Heartbeat{status_.superstep, status_.world_calls, status_.calls, status_.work_done,
                                 status_.work_total, status_.round, status_.waiting, status_.links.take_news()});
  }
  return std::nullopt;
}

/// An app that has caught the error may go on for ever while the others wait. It gets a second to clean up, or to throw
/// an error that says more.
void MasterLink::report_failure_if_caught() {
  if (!status_.has_failed) return;
  const auto now = std::chrono::steady_clock::now();
  if (!failure_due_) failure_due_ = now + std::chrono::seconds(1);
  if (now < *failure_due_) return;
  failure_due_ = std::chrono::steady_clock::time_point::max();
  socket_.send(master_route, wire::Kind::failure, status_.failure);
}

void MasterLink::stop_thread() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  wakeup_.notify();
  thread_.join();
  wakeup_.clear();
}

void MasterLink::follow_master() const {
  launch::JobDirectory::remove(invitation_.job_directory);
  std::error_code ignored;
  for (const auto& parts : unpublished_) {
    std::filesystem::remove_all(parts, ignored);
    if (invitation_.master_endpoint.starts_with("ipc://")) reclaim_once_released(parts.parent_path());
  }
  // The peer's own children are in its process group, if it leads one.
  ::kill(::getpgrp() == ::getpid() ? 0 : ::getpid(), SIGKILL);
  std::_Exit(1);
}

}  // namespace bsp::peer
