#include <fmt/format.h>

#include <csignal>

#include <bsp/start.hpp>

#include "bsp/client/master_process.hpp"
#include "bsp/os/apps.hpp"
#include "bsp/wire/environment.hpp"
#include "bsp/wire/mailbox.hpp"

namespace bsp {
namespace {

using Clock = client::MasterProcess::Clock;

/// The system would cut such a string short at the zero, and the job would then run with other arguments.
void require_no_zero_byte(std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    throw InputError(fmt::format("{:?} holds a zero byte, which cannot be passed to a job", text));
}

void require_valid(const JobRequest& request) {
  require_no_zero_byte(request.app);
  for (const std::string& word : request.args) require_no_zero_byte(word);
  for (const auto* pairs : {&request.config, &request.environment}) {
    for (const auto& [name, value] : *pairs) {
      require_no_zero_byte(name + value);
      if (name.empty() || name.find('=') != std::string::npos)
        throw InputError(fmt::format("{:?} cannot be the name of a key or a variable", name));
    }
  }
  if (std::error_code error; !request.directory.empty() && !std::filesystem::is_directory(request.directory, error))
    throw InputError(request.directory, "is not a directory, so a job cannot run in it");
}

os::Command command_for(const JobRequest& request) {
  require_valid(request);
  const os::ShippedApps apps(os::install_root());
  const std::filesystem::path program = apps.find(request.app);
  if (program.empty()) throw InputError(apps.not_found(request.app));
  // A peer may call this before bsp::run has taken these out of its environment.
  os::Command command{{program},
                      request.environment,
                      request.directory,
                      {wire::master_variable, wire::ticket_variable, wire::ticket_file_variable},
                      request.input};
  if (request.peers != 0) command.words.push_back(fmt::format("--peers={}", request.peers));
  for (const auto& [key, value] : request.config) command.words.push_back(fmt::format("-D{}={}", key, value));
  command.words.insert(command.words.end(), request.args.begin(), request.args.end());
  return command;
}

/// Explains an end that the master did not report itself, such as a crash.
std::string describe_sudden_end(os::Exit exit, std::string_view err) {
  err = detail::trimmed(err);
  const std::string_view last_line = err.substr(err.rfind('\n') + 1);
  return fmt::format("the master {}{}{}", exit.describe(), last_line.empty() ? "" : ": ", last_line);
}

}  // namespace

class JobHandle::State final : public client::MasterProcess {
  using MasterProcess::MasterProcess;
};

JobHandle start(const JobRequest& request) {
  return JobHandle(std::make_unique<JobHandle::State>(command_for(request), request.printing,
                                                      wire::Loans{request.lent_matrices, request.lent_outputs}));
}

JobHandle::JobHandle(std::unique_ptr<State> state) : state_(std::move(state)) {}
JobHandle::JobHandle(JobHandle&& other) noexcept = default;
JobHandle& JobHandle::operator=(JobHandle&& other) noexcept = default;
JobHandle::~JobHandle() = default;

JobProgress JobHandle::progress() const {
  const bool has_ended = wait_for({});
  const wire::CallerBoard& board = state_->board();
  JobProgress progress{has_ended ? JobProgress::Stage::ended : board.stage.load(), board.attempt, board.superstep};
  if (const int round = board.round; round >= 0) progress.round = round;
  if (const double fraction = board.fraction; fraction >= 0) progress.fraction = fraction;
  return progress;
}

void JobHandle::cancel() { state_->cancel(); }

bool JobHandle::wait_for(std::chrono::milliseconds patience) const {
  constexpr std::chrono::milliseconds longest = std::chrono::years(100);  // More would overflow the clock.
  return state_->wait_until(Clock::now() + std::min(patience, longest)).has_value();
}

JobResult JobHandle::wait() {
  const os::Exit exit = state_->wait_until(Clock::time_point::max()).value_or(os::Exit{});
  const wire::Outcome outcome = state_->outcome().value_or(wire::Outcome{.is_final = false});
  JobResult result;
  result.out = out();
  result.err = err();
  result.counters = outcome.counters;
  result.figures = outcome.figures;
  result.outputs.insert(outcome.outputs.begin(), outcome.outputs.end());
  const auto reports = std::make_shared<wire::Mailbox>();
  for (const auto& [from, body, attachments] : outcome.reports) reports->add(from, {body, attachments});
  result.reports_ = reports;

  // The rest of the app's main() may still fail after its job has succeeded, so the exit counts too where it is known.
  constexpr int stopped = 128 + SIGTERM;
  const int exit_status = exit.signal == 0 ? exit.status : 128 + exit.signal;
  const bool was_cancelled = state_->was_cancelled();
  if (outcome.is_final && (outcome.status != 0 || !exit.is_known)) {
    result.status = outcome.status;
  } else {
    result.status = was_cancelled && !exit.clean() ? stopped : exit_status;
  }
  result.cancelled = was_cancelled && result.status == stopped;
  if (result.cancelled) {
    result.failure = {"the job was cancelled"};
  } else if (outcome.status != 0) {
    result.failure = {outcome.message, outcome.peer, outcome.superstep, outcome.details};
  } else if (result.status != 0) {
    result.failure = {describe_sudden_end(exit, result.err)};
  }
  return result;
}

std::string JobHandle::out(std::size_t from) const { return state_->out(from); }
std::string JobHandle::err(std::size_t from) const { return state_->err(from); }
pid_t JobHandle::master() const { return state_->pid(); }

std::shared_ptr<const detail::Mail> JobResult::reported(const detail::Tag& tag) const {
  return reports_ ? reports_->find(tag, "value") : wire::Mailbox().find(tag, "value");
}

}  // namespace bsp
