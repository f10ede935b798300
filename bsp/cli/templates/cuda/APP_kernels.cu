#include <stdexcept>

#include "@APP@_kernels.hpp"

__global__ void add_one(double* values, std::size_t count) {
  for (std::size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) ++values[at];
}

void launch_add_one(double* values, std::size_t count, void* stream) {
  add_one<<<256, 256, 0, static_cast<cudaStream_t>(stream)>>>(values, count);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(error));
}
