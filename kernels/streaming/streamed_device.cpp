#include "kernels/streaming/streamed_device.hpp"

#include <algorithm>

#include "kernels/builtin_device.hpp"
#include "kernels/search/card_searcher.hpp"
#include "kernels/streaming/pipeline.hpp"

namespace bsp::kernels::streaming {
namespace {

/// More threads than this gain nothing against the memory bus.
constexpr int most_copying_threads = 8;

class StreamedDevice final : public BuiltinDevice {
 public:
  StreamedDevice(DeviceInfo info, std::unique_ptr<Gpu> gpu, Share share, std::size_t staging_bytes)
      : info_(std::move(info)),
        gpu_(std::move(gpu)),
        share_(share),
        staging_(*gpu_, staging_bytes, std::clamp(share.threads, 1, most_copying_threads), statistics_) {}
  ~StreamedDevice() override { gpu_->settle(); }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string engine(const GemmOptions& options) const override { return gpu_->engine(options); }
  [[nodiscard]] Statistics statistics() const override { return statistics_; }
  [[nodiscard]] void* stream() override { return gpu_->native_stream(); }

  [[nodiscard]] std::size_t widest_tile(GemmShape shape, ElementType type) const override {
    return Blocking::widest_tile(shape, budget() / size_of(type));
  }

  void set_sharers(int count) override { share_.sharers = std::max(count, 1); }

  [[nodiscard]] std::unique_ptr<Searcher> searcher(const SearchOptions& options) override {
    std::unique_ptr<search::CardKernels> kernels = gpu_->search_kernels();
    if (!kernels) return Device::searcher(options);
    return search::make_card_searcher(*this, std::move(kernels), options,
                                      std::min(budget(), gpu_->free_bytes() / 10 * 9));
  }

 private:
  [[nodiscard]] std::uint64_t budget() const {
    return share_.memory_bytes / static_cast<std::uint64_t>(share_.sharers);
  }

  void compute_tiles(const TiledGemm& product, ResultSink& sink) override {
    const std::size_t size = size_of(product.options.arithmetic(product.type));
    Blocking blocking(product, budget() / size, staging_.widest());
    if (blocking.total_values() * size > workspace_bytes_) {
      workspace_.reset();
      workspace_bytes_ = 0;
      // Other programs, and this app's own buffers, may have taken some of the budget.
      blocking = Blocking(product, std::min(budget(), gpu_->free_bytes() / 10 * 9) / size, staging_.widest());
      workspace_ = gpu_->allocate(blocking.total_values() * size);
      workspace_bytes_ = blocking.total_values() * size;
    }
    try {
      Pipeline(*gpu_, staging_, statistics_, product, blocking, workspace_.get(), sink).run();
    } catch (...) {
      gpu_->settle();  // Copies in flight must not outlast their buffers, or meet the next product.
      throw;
    }
  }

  std::shared_ptr<void> allocate_bytes(std::size_t bytes) override { return gpu_->allocate(bytes); }

  void copy_bytes(Direction direction, void* to, const void* from, std::size_t bytes) override {
    if (direction == Direction::to_device) {
      gpu_->upload(Stream::compute, to, from, bytes);
    } else {
      gpu_->download(Stream::compute, to, from, bytes);
    }
    gpu_->wait_on_host(gpu_->record(Stream::compute));
  }

  DeviceInfo info_;
  std::unique_ptr<Gpu> gpu_;
  Share share_;
  Statistics statistics_;
  Staging staging_;
  /// Kept from one product to the next.
  std::shared_ptr<void> workspace_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Device> make_device(const DeviceInfo& info, std::unique_ptr<Gpu> gpu, Share share,
                                    std::size_t staging_bytes) {
  return std::make_unique<StreamedDevice>(info, std::move(gpu), share, staging_bytes);
}

}  // namespace bsp::kernels::streaming
