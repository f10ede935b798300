#include <algorithm>

#include "kernels/cuda/check.hpp"
#include "kernels/cuda/transfer.hpp"

namespace bsp::kernels::cuda {
namespace {

__global__ void transfer_entries(const streaming::Transfer transfer) {
  const std::int64_t threads = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t entry = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; entry < transfer.rows * transfer.cols;
       entry += threads) {
    streaming::transfer_entry(transfer, entry);
  }
}

}  // namespace

void launch_transfer(const streaming::Transfer& transfer, cudaStream_t stream) {
  constexpr int threads = 256;
  const auto blocks = static_cast<int>(std::min<std::int64_t>(transfer.rows * transfer.cols / threads + 1, 8192));
  transfer_entries<<<blocks, threads, 0, stream>>>(transfer);
  check(cudaGetLastError(), "launching the transfer kernel");
}

}  // namespace bsp::kernels::cuda
