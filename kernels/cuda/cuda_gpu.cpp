#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>

#include "kernels/module.hpp"

namespace bsp::kernels::cuda {
namespace {

void check(cudaError_t result, const char* call) {
  if (result != cudaSuccess) throw std::runtime_error(fmt::format("{}: {}", call, cudaGetErrorString(result)));
}

void check(cublasStatus_t result, const char* call) {
  if (result != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(fmt::format("{}: {}", call, cublasGetStatusString(result)));
}

using Memory = std::unique_ptr<double, cudaError_t (*)(void*)>;

Memory allocate(std::size_t values) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, values * sizeof(double)), "cudaMalloc");
  return {static_cast<double*>(memory), cudaFree};
}

void copy(MatrixView<const double> from, MatrixView<double> to) {
  check(cudaMemcpy2D(to.data, to.stride * sizeof(double), from.data, from.stride * sizeof(double),
                     from.cols * sizeof(double), from.rows, cudaMemcpyDefault),
        "cudaMemcpy2D");
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(DeviceInfo info) : info_(std::move(info)) {
    check(cudaSetDevice(info_.id), "cudaSetDevice");
    check(cublasCreate(&blas_), "cublasCreate");
  }
  ~CudaDevice() override { cublasDestroy(blas_); }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string engine() const override { return "cuBLAS"; }

 private:
  void multiply_tiles(const Product& product, TileSink& sink) override {
    check(cudaSetDevice(info_.id), "cudaSetDevice");
    const auto& [a, b, tiles] = product;
    const Memory b_copy = allocate(b.rows * b.cols);
    const Memory a_copy = allocate(std::ranges::max(tiles, {}, &Tile::rows).rows * a.cols);
    const Memory c_copy = allocate(std::ranges::max(tiles, {}, &Tile::size).size());
    copy(b, {b_copy.get(), b.rows, b.cols});
    const double one = 1;
    const double zero = 0;
    for (const Tile& tile : tiles) {
      copy(a.part({tile.row, 0, tile.rows, a.cols}), {a_copy.get(), tile.rows, a.cols});
      // cuBLAS is column-major, where this is the product of the transposes in the other order.
      const auto wide = [](std::size_t size) { return static_cast<std::int64_t>(size); };
      check(cublasDgemm_64(blas_, CUBLAS_OP_N, CUBLAS_OP_N, wide(tile.cols), wide(tile.rows), wide(a.cols), &one,
                           b_copy.get() + tile.col, wide(b.cols), a_copy.get(), wide(a.cols), &zero, c_copy.get(),
                           wide(tile.cols)),
            "cublasDgemm");
      copy({c_copy.get(), tile.rows, tile.cols}, sink.place(tile));
      sink.done(tile);
    }
  }

  DeviceInfo info_;
  cublasHandle_t blas_ = nullptr;
};

}  // namespace
}  // namespace bsp::kernels::cuda

const bsp::kernels::Module bsp_kernels_module{
    .probe =
        [] {
          int count = 0;
          bsp::kernels::cuda::check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
        },
    .open = [](const bsp::kernels::DeviceInfo& device, bsp::kernels::Placement)
        -> std::unique_ptr<bsp::kernels::Device> { return std::make_unique<bsp::kernels::cuda::CudaDevice>(device); }};
