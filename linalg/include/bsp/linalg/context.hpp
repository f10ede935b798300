#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

#include <bsp/group.hpp>
#include <bsp/kernels/search.hpp>
#include <bsp/records.hpp>

namespace bsp {
class Config;
class Peer;
}  // namespace bsp

namespace bsp::linalg {

using kernels::Dense;
using kernels::Metric;

/// How much of a result is checked. `fast` adds a few percent to the time. `full` recomputes all that `fast` samples.
enum class Verify : std::uint8_t { off, fast, full };

/// Is thrown when an algorithm finds that its own result is wrong. Let it fail the job, which then publishes nothing.
class WrongResult : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Who runs an algorithm, and with what.
///
/// Every member of `group` must make the same calls, with the same matrices and options, and the same `memory` and
/// `verify`. The calls use collectives only, so they leave the peer's messages alone. They throw InputError, which
/// names the file, for data that has no answer. A context must outlive what is made from it.
struct Context {
  /// Describes all peers, with their threads and their Peer::working_memory(), and shows progress in the job's bar.
  /// `computing_device` may be null for least squares and conjugate gradients, which run on the host.
  Context(Peer& peer, kernels::Device* computing_device);

  /// Returns true if the device is not the host's processor.
  [[nodiscard]] bool has_gpu() const { return device != nullptr && device->info().id != kernels::DeviceInfo::host; }
  /// Returns a searcher on the device that may take `bytes` of the host's memory.
  [[nodiscard]] std::unique_ptr<kernels::Searcher> searcher(Metric metric, std::uint64_t bytes) const;

  /// The peers that share the work.
  Group group;
  /// Where products and searches run.
  kernels::Device* device;
  /// The threads that each member may use.
  int threads;
  /// The bytes that each member may hold. Mapped inputs do not count.
  std::uint64_t memory;
  /// How much is checked.
  Verify verify = Verify::fast;
  /// See kernels::SearchOptions. It starts as the key `bsp.search.screen` says.
  bool screens;
  /// See kernels::SearchOptions. It starts as the key `bsp.cpu.kernel` says.
  kernels::CpuKernel cpu_kernel;
  /// Is told how much of this member's work is done, as Peer::progress() is.
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;
  /// The job's configuration, whose rates say when it pays to share the reading of an input.
  const Config* config;
};

/// What a Context would have, for planning without peers.
struct Resources {
  /// The size of the group.
  int members = 1;
  /// The threads of each member.
  int threads = 1;
  /// The bytes of each member.
  std::uint64_t memory = 0;
};

/// What an algorithm would do. The functions that return one throw the InputError that the algorithm would throw for
/// those shapes.
struct Estimate {
  /// A few words on the method and on how the members share it.
  std::string method;
  /// How often the members together read the large input.
  double passes = 1;
  /// The arithmetic of the busiest member, counted in operations on doubles that would take as long.
  double operations = 0;
  /// The bytes that the busiest member holds.
  std::uint64_t memory = 0;
};

}  // namespace bsp::linalg
