#include "bsp/master/job_monitor.hpp"

#include <algorithm>

#include "bsp/console.hpp"
#include "io/store/location.hpp"

namespace bsp::master {

using Clock = std::chrono::steady_clock;

JobMonitor::JobMonitor(CallerLink* caller) : caller_(caller) {
  show_published({});  // The outcome of an earlier job of this program must not pass for this one's.
  console::copy_to([this](std::string_view text) {
    constexpr std::size_t kept_bytes = std::size_t{64} << 10;
    if (record_) record_->append_to_log(text);
    log_tail_ += text;
    if (log_tail_.size() > 2 * kept_bytes) log_tail_.erase(0, log_tail_.size() - kept_bytes);
  });
}

JobMonitor::~JobMonitor() { console::copy_to({}); }

void JobMonitor::enter_in_job_list(const Config& config, const std::string& name,
                                   const std::vector<std::string>& command_line) {
  try {
    record_.emplace(config, name, command_line);
  } catch (const std::runtime_error& error) {
    if (config.find("bsp.jobs.dir")) console::warn(fmt::format("bsp job will not list this job: {}", error.what()));
  }
}

bool JobMonitor::is_due() const {
  return (record_ && record_->is_due()) || (caller_ != nullptr && Clock::now() >= next_for_caller_);
}

void JobMonitor::show_peers(int attempt, std::vector<registry::PeerStatus> peers, std::optional<double> fraction,
                            bool is_final) {
  if (caller_ != nullptr) {
    const auto place = [](const registry::PeerStatus& peer) { return std::pair(peer.superstep, peer.round); };
    const auto& slowest = *std::ranges::min_element(peers, {}, place);
    caller_->show_peers(attempt, slowest.superstep, slowest.round, fraction);
    next_for_caller_ = Clock::now() + std::chrono::milliseconds(50);
  }
  if (record_ && (is_final || record_->is_due())) record_->show(attempt, std::move(peers));
}

void JobMonitor::show_finishing() {
  if (caller_ != nullptr) caller_->show_finishing();
  if (record_) record_->set_state("finishing");
}

void JobMonitor::show_published(const std::map<std::string, std::filesystem::path>& outputs) {
  if (caller_ == nullptr) return;
  wire::Outcome outcome{.is_final = false};
  for (const auto& [name, path] : outputs) outcome.outputs[name] = io::absolute_path(path);
  caller_->hand_over(outcome);
}

void JobMonitor::show_end(const char* failure) {
  if (record_) record_->set_state(failure == nullptr ? "succeeded" : "failed", failure == nullptr ? "" : failure);
}

}  // namespace bsp::master
