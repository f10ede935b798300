#include <bsp/linalg/context.hpp>
#include <bsp/peer.hpp>

namespace bsp::linalg {

Context::Context(Peer& peer, kernels::Device* computing_device)
    : group(peer.world()),
      device(computing_device),
      threads(peer.threads()),
      memory(peer.working_memory()),
      screens(peer.config().get<bool>("bsp.search.screen", true)),
      cpu_kernel(kernels::cpu_kernel_named(peer.config().get("bsp.cpu.kernel", std::string("auto")))),
      progress([&peer](std::uint64_t done, std::uint64_t total) { peer.progress(done, total); }),
      config(&peer.config()) {}

std::unique_ptr<kernels::Searcher> Context::searcher(Metric metric, std::uint64_t bytes) const {
  return device->searcher({metric, threads, bytes, screens, cpu_kernel});
}

}  // namespace bsp::linalg
