#pragma once

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "bsp/launch/wakeup.hpp"
#include "bsp/master/job_state.hpp"
#include "bsp/transport/mesh.hpp"

namespace bsp::master {

/// Takes the peers' outputs, reports and counters, on a thread of its own so that a slow disk never delays the
/// master's watch over them. Until it is done or destroyed, the mesh and the job's results are its alone.
class Collector {
 public:
  /// It notifies `wakeup` when it is done.
  Collector(JobState& job, transport::Mesh& mesh, int peers, const launch::Wakeup& wakeup);

  /// Whether every peer has ended and all that they sent is stored. Throws what stopped it, if anything did.
  [[nodiscard]] bool done() const;

 private:
  void collect(const std::stop_token& stop);
  void store(transport::Delivery delivery);

  JobState* job_;
  transport::Mesh* mesh_;
  int peers_left_;
  std::vector<transport::Delivery> reports_;
  std::exception_ptr error_;
  std::atomic<bool> stopped_ = false;
  std::jthread thread_;
};

}  // namespace bsp::master
