#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <chrono>

#include "kernels/openmp/tiled.hpp"
#include "kernels/streaming/streamed_device.hpp"

namespace bsp::kernels::openmp {
namespace {

using streaming::Event;
using streaming::Launch;
using streaming::Operands;
using streaming::Stream;
using Clock = std::chrono::steady_clock;

/// Every call is complete when it returns, so an event is a reading of the clock and no wait has anything to do.
class OpenMpGpu final : public streaming::Gpu {
 public:
  OpenMpGpu(int id, int host_threads)
      : on_host_(id == DeviceInfo::host),
        device_(on_host_ ? omp_get_initial_device() : id),
        host_threads_(host_threads) {
    if (!on_host_ && runs_on_host(device_)) {
      throw std::runtime_error(fmt::format("OpenMP would run the code for device {} on the host", id));
    }
  }

  [[nodiscard]] std::string engine(const GemmOptions& /*options*/) const override {
    return on_host_ ? "OpenMP target regions, on the host" : "OpenMP offloading";
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override { return allocate_on(device_, bytes); }
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    return allocate_on(omp_get_initial_device(), bytes);
  }

  void upload(Stream /*stream*/, void* device, const void* host, std::size_t bytes) override {
    copy(device, device_, host, omp_get_initial_device(), bytes);
  }
  void download(Stream /*stream*/, void* host, const void* device, std::size_t bytes) override {
    copy(host, omp_get_initial_device(), device, device_, bytes);
  }

  void transfer(const streaming::Transfer& transfer) override { run_transfer(transfer, device_); }

  Launch gemm(const Operands<double>& operands, const GemmOptions& options) override {
    return tiled_gemm(operands, device_, wanted(options));
  }
  Launch gemm(const Operands<float>& operands, const GemmOptions& options) override {
    return tiled_gemm(operands, device_, wanted(options));
  }

  Event record(Stream /*stream*/) override { return std::make_shared<Clock::time_point>(Clock::now()); }
  void wait(Stream /*stream*/, const Event& /*event*/) override {}
  void wait_on_host(const Event& /*event*/) override {}
  void settle() noexcept override {}

  double seconds_between(const Event& first, const Event& second) override {
    const auto time_of = [](const Event& event) { return *static_cast<const Clock::time_point*>(event.get()); };
    return std::chrono::duration<double>(time_of(second) - time_of(first)).count();
  }

 private:
  static std::shared_ptr<void> allocate_on(int device, std::size_t bytes) {
    void* memory = omp_target_alloc(bytes, device);
    if (memory == nullptr) throw std::runtime_error(fmt::format("the OpenMP device has no room for {} bytes", bytes));
    return {memory, [device](void* held) { omp_target_free(held, device); }};
  }

  static void copy(void* to, int to_device, const void* from, int from_device, std::size_t bytes) {
    if (omp_target_memcpy(to, from, bytes, 0, 0, to_device, from_device) != 0)
      throw std::runtime_error("omp_target_memcpy failed");
  }

  [[nodiscard]] Launch wanted(const GemmOptions& options) const {
    const int threads = options.block_size.value_or(0);
    return {options.grid_size.value_or(0),
            on_host_ && (threads == 0 || threads > host_threads_) ? host_threads_ : threads};
  }

  bool on_host_;
  int device_;
  int host_threads_;
};

int count_devices() {
#ifdef BSP_OFFLOADS
  if (omp_get_num_devices() == 0) throw std::runtime_error("the OpenMP runtime finds no device");
  return omp_get_num_devices();
#else
  throw std::runtime_error("this bsp was built without an offloading compiler, such as gcc-12-offload-nvptx");
#endif
}

std::unique_ptr<Device> open_device(const DeviceInfo& device, Share share) {
  // libgomp takes a stack for every warp that the card can hold, and ends the process if it cannot.
  constexpr std::uint64_t for_stacks = std::uint64_t{2} << 30;
  if (device.id != DeviceInfo::host) share.memory_bytes -= std::min(share.sharers * for_stacks, share.memory_bytes / 2);
  return streaming::make_device(device, std::make_unique<OpenMpGpu>(device.id, share.threads), share);
}

}  // namespace
}  // namespace bsp::kernels::openmp

const bsp::kernels::Module bsp_kernels_module{.count_devices = bsp::kernels::openmp::count_devices,
                                              .open = bsp::kernels::openmp::open_device};
