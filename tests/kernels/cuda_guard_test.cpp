// The tiled kernels on a card, with the guard zones and the NaN-filled C there too. The pipeline would upload neither.
#include <bsp/kernels/select.hpp>

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/tiled.hpp"
#include "tests/kernels/gemm_cases.hpp"

namespace bsp::kernels::cuda {
namespace {

/// A guarded matrix, with its border, in an allocation of its own.
template <class T>
class OnCard {
 public:
  explicit OnCard(MatrixView<const T> host)
      : lead_(gemm_cases::border * (host.stride + 1)),
        bytes_((host.rows + 2 * gemm_cases::border) * host.stride * sizeof(T)) {
    void* memory = nullptr;
    BSP_CHECKED(cudaMalloc(&memory, bytes_));
    memory_ = {memory, cudaFree};
    BSP_CHECKED(cudaMemcpy(memory, host.data - lead_, bytes_, cudaMemcpyHostToDevice));
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()) + lead_; }
  void copy_back(MatrixView<T> host) const {
    BSP_CHECKED(cudaMemcpy(host.data - lead_, memory_.get(), bytes_, cudaMemcpyDeviceToHost));
  }

 private:
  std::size_t lead_;
  std::size_t bytes_;
  std::shared_ptr<void> memory_;
};

TEST(TiledOnACard, KeepsInsideItsGuardZones) {
  const Survey cards = survey(Backend::cuda);
  if (!cards.problem.empty()) GTEST_SKIP() << cards.problem;
  for (const TiledRequest request :
       {TiledRequest{0, 0, can_use_tensor_cores()}, TiledRequest{}, TiledRequest{14, 1024}}) {
    const auto gemm = [&]<class T>(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c) {
      const OnCard<T> left(a);
      const OnCard<T> right(b);
      const OnCard<T> result(c.readable());
      const auto wide = [](std::size_t size) { return static_cast<std::int64_t>(size); };
      launch_tiled<T>({left.data(), right.data(), result.data(), wide(c.rows), wide(c.cols), wide(a.cols),
                       wide(a.stride), wide(b.stride), wide(c.stride), false},
                      request, nullptr);
      result.copy_back(c);
    };
    for (const auto& shape : gemm_cases::cases) {
      EXPECT_TRUE(gemm_cases::multiplies<double>(shape, gemm));
      EXPECT_TRUE(gemm_cases::multiplies<float>(shape, gemm));
    }
  }
}

}  // namespace
}  // namespace bsp::kernels::cuda
