#include "bsp/peer/metrics.hpp"

#include <ctime>

namespace bsp::peer {

Metrics::Metrics(const Assignment& assignment) : call_recorder_(assignment.count) {
  if (assignment.config.find("bsp.report.file") || assignment.config.find("bsp.trace.file"))
    recorder_.emplace(assignment.count);
}

std::int64_t& Metrics::counter(std::string_view name) {
  if (const auto known = counters_.find(name); known != counters_.end()) return known->second;
  if (name.starts_with("bsp.")) throw MisuseError(fmt::format("counter \"{}\": names under bsp. are built in", name));
  return counters_[std::string(name)];
}

std::chrono::nanoseconds Metrics::now() const {
  timespec time{};
  ::clock_gettime(recorder_ ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void Metrics::end_superstep(Recorder::Totals totals) {
  totals.inside = time_communicating_;
  if (recorder_) recorder_->end_superstep(totals);
}

void Metrics::record_call(const collective::Team& team, ValueSize size, Period period, const wire::Traffic& before,
                          const wire::Traffic& after) {
  if (!recorder_) return;
  const config::Seconds start = period.start - recorder_->started().time_since_epoch();
  call_recorder_.add(team, size, start.count(), config::Seconds(period.length).count(), before, after);
}

wire::Profile Metrics::take_profile() {
  if (!recorder_) return {};
  call_recorder_.move_to(recorder_->profile);
  return std::move(recorder_->profile);
}

void Metrics::save_to(checkpoint::Progress& progress) const {
  progress.counters = counters_;
  progress.tallies = tallies_;
}

void Metrics::restore_from(const checkpoint::Progress& progress) {
  // The app may hold references to its counters, so none is erased.
  for (auto& [name, value] : counters_) value = 0;
  for (const auto& [name, value] : progress.counters) counters_[name] = value;
  tallies_ = progress.tallies;
  if (recorder_) recorder_->restart_at(static_cast<std::int64_t>(progress.superstep));
}

Counters Metrics::all_counters() const {
  Counters all = counters_;
  all["bsp.messages.sent"] = tallies_.messages_sent;
  all["bsp.messages.received"] = tallies_.messages_received;
  all["bsp.bytes.sent"] = tallies_.bytes_sent;
  all["bsp.bytes.received"] = tallies_.bytes_received;
  all["bsp.bytes.written"] = tallies_.bytes_written;
  all["bsp.records.read"] = tallies_.records_read;
  all["bsp.records.written"] = tallies_.records_written;
  all["bsp.sync.microseconds"] = std::chrono::ceil<std::chrono::microseconds>(time_communicating_).count();
  return all;
}

}  // namespace bsp::peer
