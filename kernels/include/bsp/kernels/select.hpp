// Finding and opening devices.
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
  /// Why none of them can be used, if that is so.
  std::string problem;
  /// It has hardware here, usable or not.
  bool hardware_present = false;
  /// It can run on the host's processor when asked to.
  bool runs_on_host = false;
};

Survey survey(Backend backend);

/// Throws std::invalid_argument if there is none of that name.
Backend backend_named(std::string_view name);

/// The devices that a job will use.
struct Selection {
  Backend backend = Backend::cpu;
  std::vector<DeviceInfo> devices;
  /// The back end's GPUs, chosen or not.
  std::vector<DeviceInfo> visible{};
  /// Not empty if "auto" passed over a GPU that it could not use.
  std::string warning{};

  /// The peers of a host take the devices in turn.
  [[nodiscard]] const DeviceInfo& device_for(int local_index) const;
  /// How many of a host's peers have the same device as this one, itself included.
  [[nodiscard]] int sharers(int local_index, int local_count) const;
  /// The visible GPUs that none of a host's peers would take.
  [[nodiscard]] std::vector<DeviceInfo> unused(int local_count) const;
};

/// `backend` is "auto" or a back end's name. `devices` is like "0,2" or "host", or empty for all GPUs.
/// Throws std::invalid_argument, naming the cause, if what was asked for is unavailable.
Selection select(std::string_view backend, std::string_view devices = "");

/// Returns what select() would, for a process that will not open a device itself.
///
/// It counts NVIDIA's cards through their management library where it can, because starting CUDA takes up to a second.
/// The cards then have only ids and names, and a card that CUDA cannot use is found out by the peer that opens it.
Selection select_for_peers(std::string_view backend, std::string_view devices = "");

/// What multiplies on the cpu back end. `automatic` takes the widest of bsp's own kernels that the processor can run,
/// and OpenBLAS on other processors and for shapes where it is faster.
enum class CpuKernel : std::uint8_t { automatic, avx512, avx2, openblas };

/// Takes "auto", "avx512", "avx2" or "openblas", in any letter case. Throws std::invalid_argument for other names.
CpuKernel cpu_kernel_named(std::string_view name);

/// Returns whether this processor has the instructions that `kernel` needs.
bool runs_here(CpuKernel kernel);

/// Where a peer stands on its host.
struct Placement {
  int local_index = 0;
  int local_count = 1;
  int threads = 1;
  /// The GPU memory that the products of all peers on one card may use together. Without it, nine tenths of the card.
  std::optional<std::uint64_t> device_memory{};
  CpuKernel cpu_kernel = CpuKernel::automatic;
};

/// Opens the device that is this peer's turn. Throws std::invalid_argument if the processor cannot run the kernel that
/// `placement` asks for, and std::runtime_error if the device fails to start.
std::unique_ptr<Device> open(const Selection& selection, Placement placement = {});

/// Leaves it to the end of the process to release `device`. Freeing a GPU's memory and its page-locked buffers one by
/// one takes time, which a peer should not spend before it has handed in its results.
void keep_until_exit(std::unique_ptr<Device> device);

}  // namespace bsp::kernels
