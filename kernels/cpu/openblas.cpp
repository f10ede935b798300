#include "kernels/cpu/openblas.hpp"

#include <cblas.h>
#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <type_traits>

// A build for one processor lacks these two.
extern "C" [[gnu::weak]] void gotoblas_dynamic_init();
extern "C" [[gnu::weak]] void gotoblas_dynamic_quit();

namespace bsp::kernels::cpu {
namespace {

const char* best_kernels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) return "SkylakeX";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
  return nullptr;
}

/// The stride of a single row does not matter.
template <class T>
std::size_t leading(MatrixView<T> matrix) {
  return matrix.rows == 1 ? matrix.cols : matrix.stride;
}

}  // namespace

void correct_kernel_choice() {
  constexpr const char* variable = "OPENBLAS_CORETYPE";
  if (::strcasecmp(openblas_get_corename(), "Prescott") != 0 || std::getenv(variable) != nullptr ||
      best_kernels() == nullptr || gotoblas_dynamic_init == nullptr) {
    return;
  }
  ::setenv(variable, best_kernels(), 1);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
  // The choice suits this processor only, so it must not pass for the user's and travel to other hosts.
  ::unsetenv(variable);
}

void set_threads(int threads) { openblas_set_num_threads(threads); }

std::string describe_openblas() {
  const std::string_view build = openblas_get_config();
  return fmt::format("{}, {} kernels", build.substr(0, build.find(' ', build.find(' ') + 1)), openblas_get_corename());
}

template <class T>
void gemm(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, bool accumulate, std::size_t most) {
  const std::size_t m = c.rows;
  const std::size_t n = c.cols;
  const std::size_t k = a.cols;
  if (m > 1 && std::max({m, a.stride, c.stride}) > most) {
    gemm(a.part({0, 0, m / 2, k}), b, c.part({0, 0, m / 2, n}), accumulate, most);
    gemm(a.part({m / 2, 0, m - m / 2, k}), b, c.part({m / 2, 0, m - m / 2, n}), accumulate, most);
  } else if (k > 1 && std::max(k, b.stride) > most) {
    gemm(a.part({0, 0, m, k / 2}), b.part({0, 0, k / 2, n}), c, accumulate, most);
    gemm(a.part({0, k / 2, m, k - k / 2}), b.part({k / 2, 0, k - k / 2, n}), c, true, most);
  } else if (n > most) {
    gemm(a, b.part({0, 0, k, n / 2}), c.part({0, 0, m, n / 2}), accumulate, most);
    gemm(a, b.part({0, n / 2, k, n - n / 2}), c.part({0, n / 2, m, n - n / 2}), accumulate, most);
  } else {
    const auto call = [&](auto function) {
      const auto narrow = [](std::size_t size) { return static_cast<blasint>(size); };
      function(CblasRowMajor, CblasNoTrans, CblasNoTrans, narrow(m), narrow(n), narrow(k), T{1}, a.data,
               narrow(leading(a)), b.data, narrow(leading(b)), accumulate ? T{1} : T{0}, c.data, narrow(leading(c)));
    };
    if constexpr (std::is_same_v<T, double>) {
      call(cblas_dgemm);
    } else {
      call(cblas_sgemm);
    }
  }
}

template void gemm(MatrixView<const double>, MatrixView<const double>, MatrixView<double>, bool, std::size_t);
template void gemm(MatrixView<const float>, MatrixView<const float>, MatrixView<float>, bool, std::size_t);

}  // namespace bsp::kernels::cpu
