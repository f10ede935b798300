#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include <bsp/kernels/select.hpp>

#include "kernels/cuda/driver.hpp"
#include "kernels/module.hpp"

namespace bsp::kernels {
namespace {

constexpr std::array<std::string_view, 2> backend_names{"cpu", "cuda"};

std::string processor_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "processor";
}

Survey survey_cuda() {
  Survey found = cuda::ask_driver();
  try {
    if (!found.devices.empty()) load_module(Backend::cuda).probe();
  } catch (const std::runtime_error& error) {
    found = {{}, fmt::format("{} is here, but {}", found.devices.front().name, error.what()), true};
  }
  return found;
}

}  // namespace

std::string_view name_of(Backend backend) { return backend_names.at(static_cast<std::size_t>(backend)); }

Survey survey(Backend backend) {
  if (backend == Backend::cuda) return survey_cuda();
  return {{{Backend::cpu, 0, processor_name()}}, "", true};
}

Selection select(std::string_view backend) {
  if (backend == "auto") {
    Survey gpus = survey(Backend::cuda);
    if (!gpus.devices.empty()) return {Backend::cuda, std::move(gpus.devices), ""};
    return {Backend::cpu, survey(Backend::cpu).devices,
            gpus.hardware_present ? "computing on the CPU, since the GPU cannot be used: " + gpus.problem : ""};
  }
  const auto* known = std::ranges::find(backend_names, backend);
  if (known == backend_names.end())
    throw std::invalid_argument(fmt::format("there is no back end called {:?}", backend));
  const auto chosen = static_cast<Backend>(known - backend_names.begin());
  Survey found = survey(chosen);
  if (found.devices.empty()) {
    throw std::invalid_argument(fmt::format("the {} back end is unavailable: {}", backend, found.problem));
  }
  return {chosen, std::move(found.devices), ""};
}

std::unique_ptr<Device> open(const Selection& selection, Placement placement) {
  const DeviceInfo& device = selection.devices.at(placement.local_index % selection.devices.size());
  return load_module(selection.backend).open(device, placement);
}

}  // namespace bsp::kernels
