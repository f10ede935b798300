#include "kernels/openmp/tiled.hpp"

#include <omp.h>

namespace bsp::kernels::openmp {

bool runs_on_host(int device) {
  int on_host = 1;
#pragma omp target device(device) map(from : on_host)
  on_host = omp_is_initial_device();
  return on_host != 0;
}

void run_transfer(streaming::Transfer transfer, int device) {
  const std::int64_t entries = transfer.rows * transfer.cols;
#pragma omp target teams distribute parallel for device(device) map(to : transfer)
  for (std::int64_t entry = 0; entry < entries; ++entry) streaming::transfer_entry(transfer, entry);
}

// Teams share out the tiles of C, and a team's threads the strips of a tile. GCC makes a thread a warp and its SIMD
// lanes the warp's lanes, so lanes take neighbouring columns: B is then read in whole lines, and each value serves the
// four rows of a strip from a register.
template <class T>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): one nest of teams, threads and lanes
streaming::Launch tiled_gemm(const streaming::Operands<T>& product, int device, streaming::Launch wanted) {
  constexpr std::int64_t side = 64;
  constexpr std::int64_t strip = 4;
  const T* const a = product.a;
  const T* const b = product.b;
  T* const c = product.c;
  const std::int64_t m = product.m;
  const std::int64_t n = product.n;
  const std::int64_t k = product.k;
  const std::int64_t a_stride = product.a_stride;
  const std::int64_t b_stride = product.b_stride;
  const std::int64_t c_stride = product.c_stride;
  const bool accumulate = product.accumulate;
  const std::int64_t across = (n + side - 1) / side;
  const std::int64_t tiles = (m + side - 1) / side * across;
  const int most_teams = wanted.blocks != 0 ? wanted.blocks : static_cast<int>(tiles);
  const int most_threads = wanted.threads != 0 ? wanted.threads : static_cast<int>(side / strip);
  int teams = 0;
  int threads = 0;

#pragma omp target teams distribute device(device) num_teams(most_teams) thread_limit(most_threads) \
    is_device_ptr(a, b, c) map(tofrom : teams, threads)
  for (std::int64_t tile = 0; tile < tiles; ++tile) {
    const std::int64_t top = tile / across * side;
    const std::int64_t left = tile % across * side;
    const std::int64_t bottom = top + side < m ? top + side : m;
    const std::int64_t right = left + side < n ? left + side : n;
#pragma omp parallel for
    for (std::int64_t row = top; row < bottom; row += strip) {
      if (tile == 0 && row == 0) {
        teams = omp_get_num_teams();
        threads = omp_get_num_threads();
      }
      // A strip that overhangs the matrix repeats its first row, and stores only what exists.
      const T* const a0 = a + row * a_stride;
      const T* const a1 = row + 1 < m ? a0 + a_stride : a0;
      const T* const a2 = row + 2 < m ? a0 + 2 * a_stride : a0;
      const T* const a3 = row + 3 < m ? a0 + 3 * a_stride : a0;
#pragma omp simd
      for (std::int64_t col = left; col < right; ++col) {
        T sum0 = 0;
        T sum1 = 0;
        T sum2 = 0;
        T sum3 = 0;
        for (std::int64_t inner = 0; inner < k; ++inner) {
          const T value = b[inner * b_stride + col];
          sum0 += a0[inner] * value;
          sum1 += a1[inner] * value;
          sum2 += a2[inner] * value;
          sum3 += a3[inner] * value;
        }
        T* const out = c + row * c_stride + col;
        out[0] = accumulate ? out[0] + sum0 : sum0;
        if (row + 1 < m) out[c_stride] = accumulate ? out[c_stride] + sum1 : sum1;
        if (row + 2 < m) out[2 * c_stride] = accumulate ? out[2 * c_stride] + sum2 : sum2;
        if (row + 3 < m) out[3 * c_stride] = accumulate ? out[3 * c_stride] + sum3 : sum3;
      }
    }
  }
  return {teams, threads};
}

template streaming::Launch tiled_gemm(const streaming::Operands<double>&, int, streaming::Launch);
template streaming::Launch tiled_gemm(const streaming::Operands<float>&, int, streaming::Launch);

}  // namespace bsp::kernels::openmp
