#pragma once

#include "kernels/streaming/gpu.hpp"

namespace bsp::kernels::openmp {

/// Whether a target region for this OpenMP device number runs on the host. libgomp falls back to it in silence.
bool runs_on_host(int device);

void run_transfer(streaming::Transfer transfer, int device);

/// For float and double. A zero in `wanted` leaves that size to the kernel; the runtime may lower either.
/// Returns the teams and threads that the runtime reports.
template <class T>
streaming::Launch tiled_gemm(const streaming::Operands<T>& product, int device, streaming::Launch wanted);

}  // namespace bsp::kernels::openmp
