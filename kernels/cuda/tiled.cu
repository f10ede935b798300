#include "kernels/cuda/check.hpp"
#include "kernels/cuda/intrinsics.cuh"
#include "kernels/cuda/tiled.hpp"
#include "kernels/cuda/tiled_kernels.cuh"

namespace bsp::kernels::cuda {

bool can_use_tensor_cores() {
  cudaFuncAttributes built{};
  if (cudaFuncGetAttributes(&built, tensor_gemm<>) != cudaSuccess) {
    cudaGetLastError();  // This build has no code for the card. cuBLAS still works, and a launch would say so.
    return false;
  }
  int device = 0;
  int shared_bytes = 0;
  BSP_CHECKED(cudaGetDevice(&device));
  BSP_CHECKED(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  return built.ptxVersion >= 90 && static_cast<std::size_t>(shared_bytes) >= TensorShape::shared_bytes;
}

template <class T>
Geometry launch_tiled(const Operands<T>& product, const TiledRequest& request, cudaStream_t stream) {
  Geometry launched;
  dispatch_tiled(product, request, [&](auto kernel, Geometry geometry, auto... arguments) {
    BSP_CHECKED(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     static_cast<int>(geometry.shared_bytes)));
    kernel<<<geometry.blocks, geometry.threads, geometry.shared_bytes, stream>>>(arguments...);
    check(cudaGetLastError(), "launching the tiled kernel");
    launched = geometry;
  });
  return launched;
}

template Geometry launch_tiled(const Operands<double>&, const TiledRequest&, cudaStream_t);
template Geometry launch_tiled(const Operands<float>&, const TiledRequest&, cudaStream_t);

}  // namespace bsp::kernels::cuda
