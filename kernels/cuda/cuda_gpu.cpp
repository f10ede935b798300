#include <cublas_v2.h>

#include <array>
#include <type_traits>

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/search.hpp"
#include "kernels/cuda/tiled.hpp"
#include "kernels/cuda/transfer.hpp"
#include "kernels/streaming/streamed_device.hpp"

namespace bsp::kernels::cuda {

inline void check(cublasStatus_t result, std::string_view call) {
  if (result != CUBLAS_STATUS_SUCCESS) fail(call, cublasGetStatusString(result));
}

namespace {

using streaming::Event;
using streaming::Launch;
using streaming::Operands;
using streaming::Stream;

cublasComputeType_t compute_type_for_doubles(Precision precision) {
  if (precision != Precision::f64_emulated) return CUBLAS_COMPUTE_64F;
#if CUBLAS_VER_MAJOR * 100 + CUBLAS_VER_MINOR >= 1301
  // By default cuBLAS picks the number of bits from the data, and multiplies natively where that is faster.
  return CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT;
#else
  throw std::invalid_argument("emulated f64 needs a bsp that was built with cuBLAS 13.1 (CUDA 13.0 update 2) or later");
#endif
}

class CudaGpu final : public streaming::Gpu {
 public:
  explicit CudaGpu(int id) : id_(id) {
    use();
    for (auto& stream : streams_) {
      cudaStream_t made = nullptr;
      BSP_CHECKED(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
      stream = {made, cudaStreamDestroy};
    }
    cublasHandle_t handle = nullptr;
    BSP_CHECKED(cublasCreate(&handle));
    blas_ = {handle, cublasDestroy};
    BSP_CHECKED(cublasSetStream(handle, on(Stream::compute)));
    has_tensor_cores_ = can_use_tensor_cores();
  }

  [[nodiscard]] std::string engine(const GemmOptions& options) const override {
    if (!options.tiled()) return options.precision == Precision::f64_emulated ? "cuBLAS, emulating f64" : "cuBLAS";
    const bool tensor = options.precision == Precision::f64 && request(options).takes_tensor_cores();
    return tensor ? "tiled, on tensor cores" : "tiled, with FMA";
  }

  [[nodiscard]] void* native_stream() override { return on(Stream::compute); }

  [[nodiscard]] std::uint64_t free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    use();
    BSP_CHECKED(cudaMemGetInfo(&free, &total));
    return free;
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    use();
    check(cudaMalloc(&memory, bytes), "taking " + std::to_string(bytes) + " bytes of GPU memory");
    return {memory, cudaFree};
  }

  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    void* memory = nullptr;
    use();
    BSP_CHECKED(cudaMallocHost(&memory, bytes));
    return {memory, cudaFreeHost};
  }

  std::shared_ptr<void> lock_pages(void* host, std::size_t bytes) override {
    use();
    if (cudaHostRegister(host, bytes, cudaHostRegisterDefault) == cudaSuccess) return {host, cudaHostUnregister};
    cudaGetLastError();  // The caller has another way, so the next launch must not be blamed for this.
    return nullptr;
  }

  void upload(Stream stream, void* device, const void* host, std::size_t bytes) override {
    BSP_CHECKED(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, on(stream)));
  }

  void download(Stream stream, void* host, const void* device, std::size_t bytes) override {
    BSP_CHECKED(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, on(stream)));
  }

  void download_rows(const streaming::RowCopy& copy) override {
    BSP_CHECKED(cudaMemcpy2DAsync(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.row_bytes, copy.rows,
                                  cudaMemcpyDeviceToHost, on(Stream::download)));
  }

  void transfer(const streaming::Transfer& transfer) override { launch_transfer(transfer, on(Stream::compute)); }

  Launch gemm(const Operands<double>& operands, const GemmOptions& options) override {
    return multiply(operands, options, CUDA_R_64F, compute_type_for_doubles(options.precision));
  }
  Launch gemm(const Operands<float>& operands, const GemmOptions& options) override {
    return multiply(operands, options, CUDA_R_32F,
                    options.precision == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
  }

  std::unique_ptr<search::CardKernels> search_kernels() override {
    return make_search_kernels([this] { return on(Stream::compute); });
  }

  Event record(Stream stream) override {
    cudaStream_t in = on(stream);
    cudaEvent_t made = nullptr;
    BSP_CHECKED(cudaEventCreate(&made));
    Event event(made, cudaEventDestroy);
    BSP_CHECKED(cudaEventRecord(made, in));
    return event;
  }

  void wait(Stream stream, const Event& event) override { BSP_CHECKED(cudaStreamWaitEvent(on(stream), native(event))); }
  void wait_on_host(const Event& event) override { BSP_CHECKED(cudaEventSynchronize(native(event))); }

  double seconds_between(const Event& first, const Event& second) override {
    float milliseconds = 0;
    BSP_CHECKED(cudaEventElapsedTime(&milliseconds, native(first), native(second)));
    return milliseconds / 1e3;
  }

  void settle() noexcept override {
    cudaSetDevice(id_);
    for (const auto& stream : streams_) cudaStreamSynchronize(stream.get());
  }

 private:
  static cudaEvent_t native(const Event& event) { return static_cast<cudaEvent_t>(event.get()); }

  /// The current card belongs to a thread, and the device may have been opened on another.
  void use() const { BSP_CHECKED(cudaSetDevice(id_)); }

  [[nodiscard]] cudaStream_t on(Stream stream) const {
    use();
    return streams_[static_cast<std::size_t>(stream)].get();
  }

  [[nodiscard]] TiledRequest request(const GemmOptions& options) const {
    return {options.grid_size.value_or(0), options.block_size.value_or(0), has_tensor_cores_};
  }

  template <class T>
  Launch multiply(const Operands<T>& product, const GemmOptions& options, cudaDataType type,
                  cublasComputeType_t compute_type) {
    cudaStream_t stream = on(Stream::compute);
    if (options.tiled()) {
      const Geometry geometry = launch_tiled(product, request(options), stream);
      return {geometry.blocks, geometry.threads};
    }
    // cuBLAS is column-major, so it sees the transposes, and C' = B' A'.
    const T alpha = 1;
    const T beta = product.accumulate ? 1 : 0;
    BSP_CHECKED(cublasGemmEx_64(blas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, product.n, product.m, product.k, &alpha,
                                product.b, type, product.b_stride, product.a, type, product.a_stride, &beta, product.c,
                                type, product.c_stride, compute_type, CUBLAS_GEMM_DEFAULT));
    return {};
  }

  int id_;
  std::array<std::shared_ptr<std::remove_pointer_t<cudaStream_t>>, 3> streams_;
  std::shared_ptr<std::remove_pointer_t<cublasHandle_t>> blas_;
  bool has_tensor_cores_ = false;
};

int count_devices() {
  int count = 0;
  BSP_CHECKED(cudaGetDeviceCount(&count));
  return count;
}

std::unique_ptr<Device> open_device(const DeviceInfo& device, Share share) {
  return streaming::make_device(device, std::make_unique<CudaGpu>(device.id), share);
}

}  // namespace
}  // namespace bsp::kernels::cuda

const bsp::kernels::Module bsp_kernels_module{.count_devices = bsp::kernels::cuda::count_devices,
                                              .open = bsp::kernels::cuda::open_device};
