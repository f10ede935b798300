#include "kernels/streaming/streamed_device.hpp"

#include "kernels/streaming/pipeline.hpp"

namespace bsp::kernels::streaming {
namespace {

/// More threads than this gain nothing against the memory bus.
constexpr int most_copying_threads = 8;

class StreamedDevice final : public Device {
 public:
  StreamedDevice(DeviceInfo info, std::unique_ptr<Gpu> gpu, Share share, std::size_t staging_bytes)
      : info_(std::move(info)),
        gpu_(std::move(gpu)),
        budget_(share.memory_bytes),
        staging_(*gpu_, staging_bytes, std::clamp(share.threads, 1, most_copying_threads), statistics_) {}
  ~StreamedDevice() override { gpu_->settle(); }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string engine(const GemmOptions& options) const override { return gpu_->engine(options); }
  [[nodiscard]] Statistics statistics() const override { return statistics_; }
  [[nodiscard]] void* stream() override { return gpu_->native_stream(); }

 private:
  void multiply_tiles(const Product& product, TileSink& sink) override {
    try {
      product.options.precision == Precision::f32 ? stream_as<float>(product, sink) : stream_as<double>(product, sink);
    } catch (...) {
      gpu_->settle();  // Copies in flight must not outlast their buffers, or meet the next product.
      throw;
    }
  }

  template <class T>
  void stream_as(const Product& product, TileSink& sink) {
    Blocking blocking(product, budget_ / sizeof(T), staging_.widest());
    if (blocking.total_values() * sizeof(T) > workspace_bytes_) {
      workspace_.reset();
      workspace_bytes_ = 0;
      // Other programs, and this app's own buffers, may have taken some of the budget.
      blocking = Blocking(product, std::min(budget_, gpu_->free_bytes() / 10 * 9) / sizeof(T), staging_.widest());
      workspace_ = gpu_->allocate(blocking.total_values() * sizeof(T));
      workspace_bytes_ = blocking.total_values() * sizeof(T);
    }
    Pipeline<T>(*gpu_, staging_, statistics_, product, blocking, static_cast<T*>(workspace_.get())).run(sink);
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
  std::uint64_t budget_;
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
