#pragma once

#include <future>
#include <memory>
#include <string>

#include <bsp/kernels/select.hpp>

namespace bsp::kernels {

/// Gives an app the flags --backend and --device, and each peer its device. Keep one as a member, and call it from
/// three steps. The calls are templates over bsp::Options, bsp::Job and bsp::Peer, so that this library does not need
/// the framework.
class DeviceChoice {
 public:
  /// From `options`.
  void add_to(auto& options) {
    options.add("backend", backend_, "where to compute").choices({"auto", "cpu", "cuda", "openmp"}).key("bsp.backend");
    options.add("device", devices_, "the GPUs that peers take in turn, or host")
        .value_name("ID,...")
        .key("bsp.devices");
  }

  /// From `prepare`. It settles what "auto" means for all peers, and makes one peer for each GPU the default.
  /// On a cluster the master's own devices say nothing, so the selection lists none, and each peer looks for itself.
  Selection select(auto& job) const {
    if (const std::optional<int> allocated = job.request_gpus()) {
      const std::string backend = backend_ == "auto" && *allocated > 0 ? "cuda" : backend_;
      job.config().set(chosen_key, backend);
      return {backend == "auto" ? Backend::cpu : backend_named(backend), {}};
    }
    Selection selection = kernels::select(backend_, devices_);
    if (!selection.warning.empty()) job.warn("{}", selection.warning);
    if (selection.devices.front().id != DeviceInfo::host) {
      job.set_default_peer_count(static_cast<int>(selection.devices.size()));
    }
    for (const DeviceInfo& idle : selection.unused(job.peer_count())) {
      job.log("GPU {} ({}) goes unused; --peers and --device decide which are taken", idle.id, idle.name);
    }
    job.config().set(chosen_key, std::string(name_of(selection.backend)));
    return selection;
  }

  /// From a peer's steps.
  [[nodiscard]] std::unique_ptr<Device> open(const auto& peer) const { return opener(peer)(); }

  /// The same on another thread. A GPU takes about a second to start, in which the peer can read its inputs.
  [[nodiscard]] std::future<std::unique_ptr<Device>> start_opening(const auto& peer) const {
    return std::async(std::launch::async, opener(peer));
  }

  /// From a peer's last step: adds the device's statistics to the peer's counters, and so to the job's report.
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

  auto opener(const auto& peer) const {
    const Placement placement{peer.local_index(), static_cast<int>(peer.local_peers().size()), peer.threads(),
                              peer.config().find_size("bsp.device.memory")};
    return [backend = peer.config().get(chosen_key, backend_), devices = devices_, placement] {
      return kernels::open(kernels::select(backend, devices), placement);
    };
  }

  std::string backend_ = "auto";
  std::string devices_;
};

}  // namespace bsp::kernels
