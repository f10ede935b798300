#pragma once

#include <memory>
#include <string>

#include <bsp/kernels/select.hpp>

namespace bsp::kernels {

/// Gives an app the --backend flag and each peer its device. Keep one as a member, and call it from three steps.
/// The calls are templates over bsp::Options, bsp::Job and bsp::Peer, so that this library does not need the framework.
class DeviceChoice {
 public:
  /// From `options`.
  void add_to(auto& options) {
    options.add("backend", backend_, "where to compute").choices({"auto", "cpu", "cuda"}).key("bsp.backend");
  }

  /// From `prepare`. It settles what "auto" means for all peers, and makes one peer for each GPU the default.
  Selection select(auto& job) const {
    Selection selection = kernels::select(backend_);
    if (!selection.warning.empty()) job.warn("{}", selection.warning);
    if (selection.backend != Backend::cpu) job.set_default_peer_count(static_cast<int>(selection.devices.size()));
    job.config().set(chosen_key, std::string(name_of(selection.backend)));
    return selection;
  }

  /// From a peer's steps.
  [[nodiscard]] std::unique_ptr<Device> open(const auto& peer) const {
    return kernels::open(kernels::select(peer.config().get(chosen_key, backend_)),
                         {peer.local_index(), static_cast<int>(peer.local_peers().size()), peer.threads()});
  }

 private:
  static constexpr const char* chosen_key = "bsp.backend.chosen";

  std::string backend_ = "auto";
};

}  // namespace bsp::kernels
