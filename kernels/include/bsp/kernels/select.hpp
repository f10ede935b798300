// Finding and opening devices.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/kernels/device.hpp>

namespace bsp::kernels {

/// What one back end finds on this host.
struct Survey {
  std::vector<DeviceInfo> devices;
  /// Why there are none.
  std::string problem;
  /// Its hardware is here, although it may not be usable.
  bool hardware_present = false;
};

Survey survey(Backend backend);

/// The devices that a job will use.
struct Selection {
  Backend backend = Backend::cpu;
  std::vector<DeviceInfo> devices;
  /// Not empty if "auto" passed over a GPU that it could not use.
  std::string warning;
};

/// `backend` is "auto" or a back end's name. Throws std::invalid_argument, naming the cause, if that is unavailable.
Selection select(std::string_view backend);

/// Where a peer stands on its host.
struct Placement {
  int local_index = 0;
  int local_count = 1;
  int threads = 1;
};

/// The peers of a host take the selected devices in turn.
std::unique_ptr<Device> open(const Selection& selection, Placement placement = {});

}  // namespace bsp::kernels
