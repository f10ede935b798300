#include "kernels/cuda/check.hpp"
#include "kernels/cuda/search.hpp"
#include "kernels/cuda/search_kernels.cuh"

namespace bsp::kernels::cuda {
namespace {

class CudaSearchKernels final : public search::CardKernels {
 public:
  explicit CudaSearchKernels(std::function<cudaStream_t()> stream) : stream_(std::move(stream)) {}

  void launch(const search::Centring& work) override { run(centre_rows<>, work); }
  void launch(const search::Screening& work) override { run(screen_rows<>, work); }
  void launch(const search::Summation& work) override { run(add_up_clusters<>, work); }

 private:
  template <class Work>
  void run(void (*kernel)(Work), const Work& work) {
    cudaStream_t stream = stream_();
    kernel<<<blocks_for(work), search_threads, 0, stream>>>(work);
    check(cudaGetLastError(), "launching a kernel of the search");
  }

  std::function<cudaStream_t()> stream_;
};

}  // namespace

std::unique_ptr<search::CardKernels> make_search_kernels(std::function<cudaStream_t()> stream) {
  return std::make_unique<CudaSearchKernels>(std::move(stream));
}

}  // namespace bsp::kernels::cuda
