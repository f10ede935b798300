#include <stdexcept>
#include <string>

#include "sweep.cuh"

namespace cg {

template <class Step>
void launch_sweep(const Strip& strip, Step step, double* sums, void* stream) {
  sweep<<<partial_sums, sweep_threads, 0, static_cast<cudaStream_t>(stream)>>>(strip, step, sums);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    throw std::runtime_error(std::string("cannot launch a kernel: ") + cudaGetErrorString(error));
  }
}

template void launch_sweep(const Strip&, Apply, double*, void*);
template void launch_sweep(const Strip&, Advance, double*, void*);
template void launch_sweep(const Strip&, Turn, double*, void*);

}  // namespace cg
