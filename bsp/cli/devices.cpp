// bsp devices.
#include <bsp/kernels/select.hpp>

#include "bsp/cli/command.hpp"
#include "bsp/console.hpp"

namespace bsp::cli {
namespace {

void print_row(std::string_view backend, std::string_view id, std::string_view memory, std::string_view capability,
               std::string_view name) {
  console::out(fmt::format("{:<10}{:<6}{:<11}{:<12}{}\n", backend, id, memory, capability, name));
}

void print_device(const kernels::DeviceInfo& device) {
  print_row(
      name_of(device.backend), device.id_text(),
      device.memory_bytes == 0 ? "-" : fmt::format("{:.1f} GiB", static_cast<double>(device.memory_bytes) / 0x1p30),
      device.capability.empty() ? "-" : device.capability, device.name);
}

class Devices final : public Command {
 public:
  void options(Options& /*options*/) override {}

  void run(const Config& /*config*/) override {
    using kernels::Backend;
    print_row("BACK END", "ID", "MEMORY", "CAPABILITY", "NAME");
    std::string problems;
    for (const Backend backend : {Backend::cpu, Backend::cuda, Backend::openmp}) {
      const kernels::Survey found = kernels::survey(backend);
      for (const kernels::DeviceInfo& device : found.devices) print_device(device);
      if (backend != Backend::cpu && found.runs_on_host)
        print_device(kernels::select(name_of(backend), "host").devices.front());
      if (!found.problem.empty())
        problems += fmt::format("\n{} has no usable GPU: {}", name_of(backend), found.problem);
    }
    if (!problems.empty()) console::out(problems + "\n");
  }
};

}  // namespace

std::unique_ptr<Command> make_devices() { return std::make_unique<Devices>(); }

}  // namespace bsp::cli
