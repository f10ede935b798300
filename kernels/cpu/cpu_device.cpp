#include "kernels/cpu/openblas.hpp"
#include "kernels/module.hpp"

namespace bsp::kernels::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  CpuDevice(DeviceInfo info, Placement placement) : info_(std::move(info)) {
    correct_kernel_choice();
    set_threads(placement.threads);
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string engine() const override { return describe_openblas(); }

 private:
  void multiply_tiles(const Product& product, TileSink& sink) override {
    const std::size_t k = product.a.cols;
    for (const Tile& tile : product.tiles) {
      cpu::gemm(product.a.part({tile.row, 0, tile.rows, k}), product.b.part({0, tile.col, k, tile.cols}),
                sink.place(tile), false);
      sink.done(tile);
    }
  }

  DeviceInfo info_;
};

std::unique_ptr<Device> open_device(const DeviceInfo& device, Placement placement) {
  return std::make_unique<CpuDevice>(device, placement);
}

}  // namespace
}  // namespace bsp::kernels::cpu

const bsp::kernels::Module bsp_kernels_module{.open = bsp::kernels::cpu::open_device};
