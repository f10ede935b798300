#include "bsp/master/collector.hpp"

namespace bsp::master {

using checkpoint::Label;

Collector::Collector(int peers, JobResults& results, Recovery& recovery, transport::Mesh& mesh,
                     const os::Wakeup& wakeup)
    : peers_(peers),
      results_(&results),
      recovery_(&recovery),
      mesh_(&mesh),
      peers_left_(peers),
      rounds_(peers, recovery.checkpoints().round),
      parts_(peers),
      parts_left_(peers),
      thread_([this, &wakeup](const std::stop_token& stop) {
        try {
          while (peers_left_ > 0 && !stop.stop_requested()) {
            if (const auto delivery = mesh_->receive(std::chrono::milliseconds(20))) store(*delivery);
          }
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

void Collector::stop() {
  thread_.request_stop();
  thread_.join();
  try {
    if (error_) std::rethrow_exception(error_);
  } catch (const transport::LinkError&) {  // NOLINT(bugprone-empty-catch): a consequence of whatever ended the attempt
  }
}

void Collector::store(const transport::Delivery& delivery) {
  const int round = rounds_.at(delivery.from);
  if (delivery.kind == wire::Kind::output) {
    recovery_->accept({Label::Kind::output, delivery.from, delivery.step, round}, delivery.packet);
  } else if (delivery.kind == wire::Kind::report) {
    recovery_->accept({Label::Kind::report, delivery.from, 0, round}, delivery.packet);
  } else if (delivery.kind == wire::Kind::checkpoint) {
    note_part(delivery);
  } else if (delivery.kind == wire::Kind::end) {
    results_->set_summary(delivery.from, detail::unpack<wire::Summary>(delivery.packet));
    --peers_left_;
  }
}

// A link keeps its order, so all that the peer wrote before its checkpoint has been stored.
void Collector::note_part(const transport::Delivery& delivery) {
  const int round = rounds_[delivery.from] = static_cast<int>(delivery.step);
  parts_[delivery.from] = detail::unpack<checkpoint::Seal>(delivery.packet);
  if (--parts_left_ != 0) return;
  recovery_->commit(round, parts_);
  for (; parts_left_ < peers_; ++parts_left_) mesh_->send(parts_left_, wire::Kind::checkpoint, round, {});
}

}  // namespace bsp::master
