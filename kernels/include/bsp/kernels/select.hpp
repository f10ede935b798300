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

/// Where a peer stands on its host.
struct Placement {
  int local_index = 0;
  int local_count = 1;
  int threads = 1;
  /// The GPU memory that the products of all peers on one card may use together. Without it, nine tenths of the card.
  std::optional<std::uint64_t> device_memory{};
};

std::unique_ptr<Device> open(const Selection& selection, Placement placement = {});

}  // namespace bsp::kernels
