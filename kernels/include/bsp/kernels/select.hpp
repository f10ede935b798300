/// \file
/// Finding and opening devices.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/kernels/device.hpp>

namespace bsp::kernels {

/// What one back end finds on this host.
struct Survey {
  /// Its GPUs, or the processor for the cpu back end.
  std::vector<DeviceInfo> devices;
  /// Why none of the devices can be used. It is empty if one can.
  std::string problem;
  /// It is true if the host has hardware for this back end, whether or not that can be used.
  bool hardware_present = false;
  /// It is true if the back end can run on the host's processor when it is asked to.
  bool runs_on_host = false;
};

/// Looks for the devices of `backend`. It may load the back end and start a GPU's driver, and blocks meanwhile. A
/// failure is returned as the survey's `problem`.
Survey survey(Backend backend);

/// Returns the back end that name_of() calls `name`. Throws std::invalid_argument if there is none.
Backend backend_named(std::string_view name);

/// The devices that a job will use.
struct Selection {
  /// The back end that drives them.
  Backend backend = Backend::cpu;
  /// The devices that the peers of a host take in turn.
  std::vector<DeviceInfo> devices;
  /// All of the back end's GPUs, whether or not they were chosen.
  std::vector<DeviceInfo> visible{};
  /// A message for the user if "auto" has passed over a GPU that it could not use. Otherwise it is empty.
  std::string warning{};

  /// Returns the device of the peer whose Peer::local_index() is `local_index`. `devices` must not be empty.
  [[nodiscard]] const DeviceInfo& device_for(int local_index) const;
  /// Returns how many of a host's `local_count` peers have the same device as this one, itself included.
  [[nodiscard]] int sharers(int local_index, int local_count) const;
  /// Returns the visible GPUs that none of a host's `local_count` peers would take.
  [[nodiscard]] std::vector<DeviceInfo> unused(int local_count) const;
};

/// Chooses the devices that the user has asked for.
///
/// `backend` is "auto" or a back end's name. `devices` is like "0,2" or "host", or is empty for all GPUs. Throws
/// std::invalid_argument, which names the cause, if what was asked for is unavailable.
Selection select(std::string_view backend, std::string_view devices = "");

/// Returns what select() would, for a process that will not open a device itself.
///
/// It counts NVIDIA's cards through their management library where it can, so that it need not start CUDA.
/// The cards then have only ids and names, and a card that CUDA cannot use is found out by the peer that opens it.
Selection select_for_peers(std::string_view backend, std::string_view devices = "");

/// What multiplies on the cpu back end. `automatic` takes the widest of bsp's own kernels that the processor can run,
/// and OpenBLAS on other processors and for shapes where it is faster.
enum class CpuKernel : std::uint8_t { automatic, avx512, avx2, openblas };

/// Takes "auto", "avx512", "avx2" or "openblas", in any letter case. Throws std::invalid_argument for other names.
CpuKernel cpu_kernel_named(std::string_view name);

/// Returns whether this processor has the instructions that `kernel` needs.
bool runs_here(CpuKernel kernel);

/// A peer's place on its host, and its share of the host's resources.
struct Placement {
  /// What Peer::local_index() returns.
  int local_index = 0;
  /// The number of peers on the host.
  int local_count = 1;
  /// The number of threads that the device may use on the host.
  int threads = 1;
  /// The GPU memory that the products of all peers on one card may use together. Without it, nine tenths of the card.
  std::optional<std::uint64_t> device_memory{};
  /// What multiplies on the cpu back end.
  CpuKernel cpu_kernel = CpuKernel::automatic;
};

/// Opens the device that is this peer's turn. Throws std::invalid_argument if the processor cannot run the kernel that
/// `placement` asks for, and std::runtime_error if the device fails to start.
std::unique_ptr<Device> open(const Selection& selection, Placement placement = {});

/// Leaves it to the end of the process to release `device`. Freeing a GPU's memory and its page-locked buffers one by
/// one takes time, which a peer should not spend before it has handed in its results.
void keep_until_exit(std::unique_ptr<Device> device);

}  // namespace bsp::kernels
