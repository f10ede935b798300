// The micro-kernels for AVX2. Twelve of the sixteen registers hold C.
#include <immintrin.h>

#include "kernels/cpu/micro_kernel_templates.hpp"

namespace bsp::kernels::cpu {
namespace {

struct Doubles {
  using Entry = double;
  using Vector = __m256d;
  static constexpr std::size_t lanes = 4;
  static constexpr std::size_t vectors = 2;

  static Vector load(const Entry* from) { return _mm256_loadu_pd(from); }
  static void store(Entry* to, Vector values) { _mm256_storeu_pd(to, values); }
  static Vector broadcast(Entry value) { return _mm256_set1_pd(value); }
  static Vector multiply_add(Vector left, Vector right, Vector sum) { return _mm256_fmadd_pd(left, right, sum); }
};

struct Floats {
  using Entry = float;
  using Vector = __m256;
  static constexpr std::size_t lanes = 8;
  static constexpr std::size_t vectors = 2;

  static Vector load(const Entry* from) { return _mm256_loadu_ps(from); }
  static void store(Entry* to, Vector values) { _mm256_storeu_ps(to, values); }
  static Vector broadcast(Entry value) { return _mm256_set1_ps(value); }
  static Vector multiply_add(Vector left, Vector right, Vector sum) { return _mm256_fmadd_ps(left, right, sum); }
};

}  // namespace

constinit const InstructionSet avx2_kernels{"AVX2", MicroKernelsFor<Doubles>::table(512, 48),
                                            MicroKernelsFor<Floats>::table(512, 96)};

}  // namespace bsp::kernels::cpu
