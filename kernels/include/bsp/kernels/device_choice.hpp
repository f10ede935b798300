#pragma once

#include <algorithm>
#include <cstdio>
#include <future>
#include <memory>
#include <string>

#include <bsp/kernels/select.hpp>

namespace bsp::kernels {

/// Gives an app the flags `--backend` and `--device`, and gives each peer its device.
///
/// Keep one as a member of the app, and call add_to(), select() and open() from the steps that they name. The calls are
/// templates over bsp::Options, bsp::Job and bsp::Peer, so that this library does not depend on the framework.
class DeviceChoice {
 public:
  /// Declares the two flags. Call it from App::options().
  void add_to(auto& options) {
    options.add("backend", backend_, "where to compute").choices({"auto", "cpu", "cuda", "openmp"}).key("bsp.backend");
    options.add("device", devices_, "the GPUs that peers take in turn, or host")
        .value_name("ID,...")
        .key("bsp.devices");
  }

  /// Settles what "auto" means for all peers, and makes one peer for each GPU the default. Call it from App::prepare().
  ///
  /// On a cluster the master's own devices do not matter, so the result lists none and each peer looks for its own.
  /// Throws std::invalid_argument if what the user asked for is unavailable.
  Selection select(auto& job) const {
    const CpuKernel kernel = cpu_kernel_named(job.config().get(kernel_key, std::string("auto")));
    if (const std::optional<int> allocated = job.request_gpus()) {
      const std::string backend = backend_ == "auto" && *allocated > 0 ? "cuda" : backend_;
      job.config().set(chosen_key, backend);
      return {backend == "auto" ? Backend::cpu : backend_named(backend), {}};
    }
    Selection selection = select_for_peers(backend_, devices_);
    if (!selection.warning.empty()) job.warn("{}", selection.warning);
    if (selection.backend == Backend::cpu && !runs_here(kernel))
      job.config().reject(kernel_key, "this processor cannot run those kernels");
    if (selection.devices.front().id != DeviceInfo::host) {
      job.set_default_peer_count(static_cast<int>(selection.devices.size()));
    }
    for (const DeviceInfo& idle : selection.unused(job.peer_count())) {
      job.log("GPU {} ({}) goes unused; --peers and --device decide which are taken", idle.id, idle.name);
    }
    job.config().set(chosen_key, std::string(name_of(selection.backend)));
    // The master may not have started CUDA, so it may be a peer that finds the card unusable.
    if (backend_ == "auto" && selection.backend == Backend::cuda) job.config().set(fallback_key, "true");
    return selection;
  }

  /// Opens this peer's device, and blocks until it has started. Call it from one of a peer's steps.
  ///
  /// A peer that passes over a GPU because it cannot use it says so on stderr. It throws what kernels::open() throws.
  [[nodiscard]] std::unique_ptr<Device> open(const auto& peer) const { return opener(peer)(); }

  /// Does what open() does on another thread, so that the peer can read its inputs while a GPU starts.
  [[nodiscard]] std::future<std::unique_ptr<Device>> start_opening(const auto& peer) const {
    return std::async(std::launch::async, opener(peer));
  }

  /// Returns false if the job has settled on the cpu back end. All peers get the same answer.
  [[nodiscard]] bool may_use_gpus(const auto& peer) const { return peer.config().get(chosen_key, backend_) != "cpu"; }

  /// Has the peers tell each other which devices they have opened. It is a collective, so every peer must call it.
  ///
  /// A GPU then knows how many peers really share it. Without this call it assumes that the peers of a host all see
  /// the same cards, which wastes memory if a scheduler has given each its own. Peers that "auto" has left on the CPU
  /// are named on stderr.
  void compare_devices(auto& peer, Device& device) const {
    if (!may_use_gpus(peer)) return;
    const std::vector<std::pair<bool, std::string>> all =
        peer.all_gather(std::pair(device.info().backend != Backend::cpu, device.info().uuid));
    if (!device.info().uuid.empty()) device.set_sharers(static_cast<int>(std::ranges::count(all, all[peer.index()])));
    if (device.info().backend != Backend::cpu) return;
    if (std::ranges::any_of(all, [](const auto& other) { return other.first; })) {
      warn("no GPU was found on " + peer.host() + ", so this peer computes on the CPU and the others will wait for it");
    } else if (peer.index() == 0) {
      peer.log("No peer has a usable GPU, so the job computes on the CPU");
    }
  }

  /// Adds the device's statistics to the peer's counters, and so to the job's report. Call it once, in a peer's last
  /// step.
  static void count_statistics(auto& peer, const Device& device) {
    const Statistics totals = device.statistics();
    const auto count = [&](const char* name, auto value) {
      peer.counter(std::string("device.") + name) += static_cast<std::int64_t>(value);
    };
    count("kernel.microseconds", 1e6 * totals.kernel_seconds);
    count("upload.microseconds", 1e6 * totals.upload_seconds);
    count("download.microseconds", 1e6 * totals.download_seconds);
    count("bytes.uploaded", totals.bytes_uploaded);
    count("bytes.downloaded", totals.bytes_downloaded);
    count("operations.millions", totals.operations / 1e6);
  }

 private:
  static constexpr const char* chosen_key = "bsp.backend.chosen";
  static constexpr const char* fallback_key = "bsp.backend.may.fall.back";
  static constexpr const char* kernel_key = "bsp.cpu.kernel";

  static void warn(const std::string& text) { std::fprintf(stderr, "warning: %s\n", text.c_str()); }

  auto opener(const auto& peer) const {
    const auto& config = peer.config();
    const Placement placement{peer.local_index(), static_cast<int>(peer.local_peers().size()), peer.threads(),
                              config.find_size("bsp.device.memory"),
                              cpu_kernel_named(config.get(kernel_key, std::string("auto")))};
    const std::string backend = config.find(fallback_key) ? "auto" : config.get(chosen_key, backend_);
    return [backend, devices = devices_, placement] {
      const Selection selection = kernels::select(backend, devices);
      if (!selection.warning.empty()) warn(selection.warning);
      return kernels::open(selection, placement);
    };
  }

  std::string backend_ = "auto";
  std::string devices_;
};

}  // namespace bsp::kernels
