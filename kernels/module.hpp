// The boundary between the kernels library and a back end, which is a module that it loads at first use.
// A program that never multiplies on a GPU thus never pays for loading cuBLAS, and runs where there is none.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <bsp/kernels/select.hpp>

#include "core/library.hpp"

namespace bsp::kernels {

/// Changes with every change to Module or Device.
inline constexpr int module_version = 4;

/// What one peer may use.
struct Share {
  int threads = 1;
  /// Of the device's memory, for the products of all `sharers` together.
  std::uint64_t memory_bytes = 0;
  int sharers = 1;
  CpuKernel cpu_kernel = CpuKernel::automatic;
};

struct Module {
  int version = module_version;
  /// Of a GPU back end. Throws std::runtime_error, naming the cause, if it can use none.
  int (*count_devices)() = nullptr;
  std::unique_ptr<Device> (*open)(const DeviceInfo& device, Share share) = nullptr;
};

/// What `select` makes of a survey.
Selection choose(Backend backend, const Survey& found, std::string_view devices);

/// The file NAME.so in the folder of the back ends.
std::filesystem::path module_path(std::string_view name);

/// Throws std::runtime_error if the back end was not built or cannot be loaded.
const Module& load_module(Backend backend);

}  // namespace bsp::kernels

/// Each back end defines this.
extern "C" const bsp::kernels::Module bsp_kernels_module;
