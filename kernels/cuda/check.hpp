#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace bsp::kernels::cuda {

[[noreturn]] inline void fail(std::string_view call, const char* cause) {
  throw std::runtime_error(std::string(call.substr(0, call.find('('))) + " failed: " + cause);
}

inline void check(cudaError_t result, std::string_view call) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  fail(call, cudaGetErrorString(result));
}

}  // namespace bsp::kernels::cuda

/// Throws if the call fails, naming the function.
#define BSP_CHECKED(call) check((call), #call)
