#pragma once

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "bsp/master/recovery.hpp"
#include "bsp/os/wakeup.hpp"
#include "bsp/transport/mesh.hpp"

namespace bsp::master {

/// Takes the peers' outputs, reports, checkpoints and counters, on a thread of its own so that a slow disk never
/// delays the master's watch over them. Until it is done or destroyed, the mesh and the job's results are its alone.
class Collector {
 public:
  /// It notifies `wakeup` when it is done.
  Collector(int peers, JobResults& results, Recovery& recovery, transport::Mesh& mesh, const os::Wakeup& wakeup);

  /// Whether every peer has ended and all that they sent is stored. Throws what stopped it, if anything did.
  [[nodiscard]] bool done() const;

  /// Throws if it failed to store something. A block counts as written once it is begun, so no attempt may follow that.
  void stop();

 private:
  void store(const transport::Delivery& delivery);
  void note_part(const transport::Delivery& delivery);

  int peers_;
  JobResults* results_;
  Recovery* recovery_;
  transport::Mesh* mesh_;
  int peers_left_;
  /// The round of each peer's latest checkpoint.
  std::vector<int> rounds_;
  std::vector<checkpoint::Seal> parts_;
  int parts_left_;
  std::exception_ptr error_;
  std::atomic<bool> stopped_ = false;
  std::jthread thread_;
};

}  // namespace bsp::master
