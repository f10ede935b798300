#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <mutex>

#include <bsp/kernels/select.hpp>

#include "kernels/cuda/driver.hpp"
#include "kernels/cuda/management.hpp"
#include "kernels/module.hpp"

namespace bsp::kernels {
namespace {

constexpr std::array<std::string_view, 3> backend_names{"cpu", "cuda", "openmp"};
constexpr std::array<std::string_view, 4> cpu_kernel_names{"auto", "avx512", "avx2", "openblas"};

DeviceInfo host_device(Backend backend) {
  DeviceInfo host{backend, DeviceInfo::host, "processor",
                  static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE))};
  std::ifstream lines("/proc/cpuinfo");
  std::string line;
  while (std::getline(lines, line) && !line.starts_with("model name")) {
  }
  if (const std::size_t colon = line.find(": "); colon != std::string::npos) host.name = line.substr(colon + 2);
  return host;
}

Survey survey_cuda() {
  Survey found = cuda::ask_driver();
  try {
    if (found.problem.empty()) load_module(Backend::cuda).count_devices();
  } catch (const std::runtime_error& error) {
    found.problem = fmt::format("{} is here, but {}", found.devices.front().name, error.what());
  }
  return found;
}

Survey survey_openmp() {
  Survey found;
  try {
    const Module& module = load_module(Backend::openmp);
    found.runs_on_host = true;
    const int count = module.count_devices();
    // OpenMP cannot name a device. GCC's runtime numbers NVIDIA's cards as their driver does.
    found.devices = cuda::ask_driver().devices;
    if (std::ssize(found.devices) != count) found.devices.assign(count, {.name = "OpenMP device"});
    for (int id = 0; id < count; ++id) {
      found.devices[id].backend = Backend::openmp;
      found.devices[id].id = id;
    }
    found.hardware_present = true;
  } catch (const std::runtime_error& error) {
    found.problem = error.what();
  }
  return found;
}

/// The ids in a list such as "0, 2", in lower case.
std::vector<std::string> ids_in(std::string_view list) {
  std::vector<std::string> ids(list.empty() ? 0 : 1);
  for (const char letter : list) {
    if (letter == ',') ids.emplace_back();
    if (letter != ',' && letter != ' ')
      ids.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return ids;
}

}  // namespace

std::string_view name_of(Backend backend) { return backend_names.at(static_cast<std::size_t>(backend)); }

Survey survey(Backend backend) {
  if (backend == Backend::cuda) return survey_cuda();
  if (backend == Backend::openmp) return survey_openmp();
  return {{host_device(Backend::cpu)}, "", true, true};
}

Selection choose(Backend backend, const Survey& found, std::string_view devices) {
  const std::vector<std::string> ids = ids_in(devices);
  if (ids == std::vector<std::string>{"host"} && found.runs_on_host) return {backend, {host_device(backend)}};
  if (!found.problem.empty()) {
    throw std::invalid_argument(fmt::format("the {} back end is unavailable: {}{}", name_of(backend), found.problem,
                                            found.runs_on_host ? " (--device host runs it on the CPU)" : ""));
  }
  Selection selection{backend, ids.empty() ? found.devices : std::vector<DeviceInfo>{}};
  if (backend != Backend::cpu) selection.visible = found.devices;
  for (const std::string& id : ids) {
    const auto device = std::ranges::find(found.devices, id, &DeviceInfo::id_text);
    if (device == found.devices.end()) {
      throw std::invalid_argument(
          fmt::format("--device: the {} back end has no device {:?}; `bsp devices` lists them", name_of(backend), id));
    }
    selection.devices.push_back(*device);
  }
  return selection;
}

Backend backend_named(std::string_view name) {
  const auto* known = std::ranges::find(backend_names, name);
  if (known == backend_names.end()) throw std::invalid_argument(fmt::format("there is no back end called {:?}", name));
  return static_cast<Backend>(known - backend_names.begin());
}

Selection select(std::string_view backend, std::string_view devices) {
  if (backend != "auto") return choose(backend_named(backend), survey(backend_named(backend)), devices);
  if (ids_in(devices) == std::vector<std::string>{"host"}) return select("cpu");
  // Naming a card asks for it, so then there is no falling back.
  const Survey cards = survey(Backend::cuda);
  if (cards.problem.empty() || !devices.empty()) return choose(Backend::cuda, cards, devices);
  Selection cpu = select("cpu");
  if (cards.hardware_present) cpu.warning = "computing on the CPU, since the GPU cannot be used: " + cards.problem;
  return cpu;
}

Selection select_for_peers(std::string_view backend, std::string_view devices) {
  const bool may_take_cuda =
      (backend == "auto" || backend == "cuda") && ids_in(devices) != std::vector<std::string>{"host"};
  if (may_take_cuda && std::filesystem::exists(module_path("cuda"))) {
    if (const std::optional<Survey> cards = cuda::ask_management_library())
      return choose(Backend::cuda, *cards, devices);
  }
  return select(backend, devices);
}

CpuKernel cpu_kernel_named(std::string_view name) {
  const std::vector<std::string> words = ids_in(name);
  const auto* known = std::ranges::find(cpu_kernel_names, words.size() == 1 ? words.front() : "");
  if (known != cpu_kernel_names.end()) return static_cast<CpuKernel>(known - cpu_kernel_names.begin());
  throw std::invalid_argument(
      fmt::format("bsp.cpu.kernel: {:?} is not one of {}", name, fmt::join(cpu_kernel_names, ", ")));
}

bool runs_here(CpuKernel kernel) {
#ifdef __x86_64__
  if (kernel == CpuKernel::avx512) return __builtin_cpu_supports("avx512f");
  if (kernel == CpuKernel::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
  return kernel == CpuKernel::automatic || kernel == CpuKernel::openblas;
}

const DeviceInfo& Selection::device_for(int local_index) const { return devices.at(local_index % devices.size()); }

int Selection::sharers(int local_index, int local_count) const {
  int count = 0;
  for (int peer = 0; peer < local_count; ++peer) count += device_for(peer).id == device_for(local_index).id ? 1 : 0;
  return count;
}

std::vector<DeviceInfo> Selection::unused(int local_count) const {
  std::vector<DeviceInfo> idle = visible;
  for (int peer = 0; peer < local_count; ++peer) {
    std::erase_if(idle, [&](const DeviceInfo& device) { return device.id == device_for(peer).id; });
  }
  return idle;
}

std::unique_ptr<Device> open(const Selection& selection, Placement placement) {
  const DeviceInfo& device = selection.device_for(placement.local_index);
  constexpr std::uint64_t when_unknown = std::uint64_t{4} << 30;
  // The host's memory holds the matrices already, so as a device it needs room for a few tiles only.
  constexpr std::uint64_t on_the_host = std::uint64_t{256} << 20;
  std::uint64_t memory = device.memory_bytes == 0 ? when_unknown : device.memory_bytes / 10 * 9;
  if (device.id == DeviceInfo::host) memory = on_the_host;
  if (selection.backend == Backend::cpu && !runs_here(placement.cpu_kernel)) {
    throw std::invalid_argument(fmt::format("bsp.cpu.kernel: this processor cannot run the {} kernels",
                                            cpu_kernel_names.at(static_cast<std::size_t>(placement.cpu_kernel))));
  }
  const Share share{placement.threads, placement.device_memory.value_or(memory),
                    selection.sharers(placement.local_index, placement.local_count), placement.cpu_kernel};
  return load_module(selection.backend).open(device, share);
}

void keep_until_exit(std::unique_ptr<Device> device) {
  // The list is never destroyed, because CUDA may have shut down before a static destructor runs.
  static auto& kept = *new std::vector<std::unique_ptr<Device>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  kept.push_back(std::move(device));
}

}  // namespace bsp::kernels
