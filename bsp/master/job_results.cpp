#include "bsp/master/job_results.hpp"

#include <algorithm>

namespace bsp::master {

void JobResults::add_report(int from, int round, const detail::Packet& packet) {
  // The packet may lie in the journal or in the memory of a peer, and neither lasts.
  detail::Packet copy{detail::Bytes::copy_of(packet.body), {}};
  for (const detail::Bytes& attachment : packet.attachments)
    copy.attachments.push_back(detail::Bytes::copy_of(attachment));
  arrived_.push_back({from, round, std::move(copy)});
}

void JobResults::roll_back(int round) {
  std::erase_if(arrived_, [&](const Report& report) { return report.round >= round; });
}

void JobResults::expect_summaries(const std::vector<wire::Address>& addresses) {
  peers_.clear();
  for (const wire::Address& address : std::span(addresses).first(addresses.size() - 1))
    peers_.push_back({address.host, {}});
}

void JobResults::complete(std::uint64_t bytes_spilled_by_master) {
  std::ranges::stable_sort(arrived_, {}, &Report::from);
  for (Report& report : arrived_) reports_.add(report.from, std::move(report.packet));
  arrived_.clear();
  for (const auto& [host, summary] : peers_) {
    for (const auto& [name, value] : summary.counters) counters_[name] += value;
    counters_["bsp.supersteps"] = summary.supersteps;
    std::int64_t& peak = counters_["bsp.memory.peak"];
    peak = std::max(peak, static_cast<std::int64_t>(summary.peak_memory));
    keys_read_.insert(summary.keys_read.begin(), summary.keys_read.end());
  }
  counters_["bsp.attempts"] = attempts_;
  counters_["bsp.checkpoints"] = checkpoints_;
  counters_["bsp.bytes.spilled"] += static_cast<std::int64_t>(bytes_spilled_by_master);
  is_complete_ = true;
}

}  // namespace bsp::master
