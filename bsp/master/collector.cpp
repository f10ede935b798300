#include "bsp/master/collector.hpp"

#include <algorithm>

namespace bsp::master {

Collector::Collector(JobState& job, transport::Mesh& mesh, int peers, const launch::Wakeup& wakeup)
    : job_(&job), mesh_(&mesh), peers_left_(peers), thread_([this, &wakeup](const std::stop_token& stop) {
        try {
          collect(stop);
        } catch (...) {
          error_ = std::current_exception();
        }
        stopped_ = true;
        wakeup.notify();
      }) {}

bool Collector::done() const {
  if (!stopped_) return false;
  if (error_) std::rethrow_exception(error_);
  return true;
}

void Collector::collect(const std::stop_token& stop) {
  while (peers_left_ > 0 && !stop.stop_requested()) {
    if (auto delivery = mesh_->receive(std::chrono::milliseconds(20))) store(*std::move(delivery));
  }
  std::ranges::stable_sort(reports_, {}, &transport::Delivery::from);
  for (transport::Delivery& report : reports_) job_->reports.add(report.from, std::move(report.packet));
}

void Collector::store(transport::Delivery delivery) {
  if (delivery.kind == wire::Kind::output) {
    job_->outputs.at(delivery.step).file->accept(delivery.from, delivery.packet);
  } else if (delivery.kind == wire::Kind::report) {
    reports_.push_back(std::move(delivery));
  } else if (delivery.kind == wire::Kind::end) {
    const auto summary = detail::unpack<wire::Summary>(delivery.packet);
    for (const auto& [name, value] : summary.counters) job_->counters[name] += value;
    job_->counters["bsp.supersteps"] = summary.supersteps;
    job_->keys_read_by_peers.insert(summary.keys_read.begin(), summary.keys_read.end());
    --peers_left_;
  }
}

}  // namespace bsp::master
