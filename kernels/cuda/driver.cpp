#include "kernels/cuda/driver.hpp"

#include <fmt/ranges.h>

#include <array>
#include <filesystem>
#include <optional>

#include "kernels/module.hpp"

namespace bsp::kernels::cuda {
namespace {

// Values of CUresult.
constexpr int stub_library = 34;
constexpr int no_device = 100;
// Values of CUdevice_attribute.
constexpr int capability_major = 75;
constexpr int capability_minor = 76;

/// Calls the driver API, whose functions all return a CUresult.
class Driver {
 public:
  template <class... Arguments>
  int try_call(const char* function, Arguments... arguments) const {
    return library_.symbol<int(Arguments...)>(function)(arguments...);
  }

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    check(function, try_call(function, arguments...));
  }

  void check(const char* function, int result) const {
    if (result == 0) return;
    const char* text = nullptr;
    try_call("cuGetErrorString", result, &text);
    throw std::runtime_error(fmt::format("{} failed with error {} ({})", function, result, text ? text : "unknown"));
  }

 private:
  core::Library library_{"libcuda.so.1"};
};

/// The second version of the call tells the instances of a partitioned card apart.
std::string uuid_of(const Driver& driver, int device) {
  std::array<unsigned char, 16> bytes{};
  try {
    driver.call("cuDeviceGetUuid_v2", bytes.data(), device);
  } catch (const std::runtime_error&) {
    return "";  // The card is still usable. Peers then assume that they share it.
  }
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

DeviceInfo describe(const Driver& driver, int id) {
  int device = 0;
  std::array<char, 256> name{};
  driver.call("cuDeviceGet", &device, id);
  driver.call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  std::size_t memory = 0;
  driver.call("cuDeviceTotalMem_v2", &memory, device);
  const auto attribute = [&](int which) {
    int value = 0;
    driver.call("cuDeviceGetAttribute", &value, which, device);
    return value;
  };
  return {Backend::cuda,
          id,
          name.data(),
          memory,
          fmt::format("{}.{}", attribute(capability_major), attribute(capability_minor)),
          uuid_of(driver, device)};
}

}  // namespace

Survey ask_driver() {
  std::optional<Driver> driver;
  try {
    driver.emplace();
  } catch (const std::runtime_error& error) {
    return {{}, fmt::format("no NVIDIA driver ({})", error.what()), std::filesystem::exists("/dev/nvidiactl")};
  }
  try {
    const int started = driver->try_call("cuInit", 0U);
    if (started == stub_library) return {{}, "no NVIDIA driver (libcuda.so.1 is the toolkit's stub)", false};
    int count = 0;
    if (started != no_device) {
      driver->check("cuInit", started);
      driver->call("cuDeviceGetCount", &count);
    }
    if (count == 0) return {{}, "the NVIDIA driver reports no visible device", false};
    Survey found{{}, "", true};
    for (int id = 0; id < count; ++id) found.devices.push_back(describe(*driver, id));
    return found;
  } catch (const std::runtime_error& error) {
    return {{}, error.what(), true};
  }
}

}  // namespace bsp::kernels::cuda
