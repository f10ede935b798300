// The micro-kernels for AVX-512. 24 of the 32 registers hold C.
#include <immintrin.h>

#include "kernels/cpu/micro_kernel_templates.hpp"

namespace bsp::kernels::cpu {
namespace {

struct Doubles {
  using Entry = double;
  using Vector = __m512d;
  static constexpr std::size_t lanes = 8;
  static constexpr std::size_t vectors = 4;

  static Vector load(const Entry* from) { return _mm512_loadu_pd(from); }
  static void store(Entry* to, Vector values) { _mm512_storeu_pd(to, values); }
  static Vector broadcast(Entry value) { return _mm512_set1_pd(value); }
  static Vector multiply_add(Vector left, Vector right, Vector sum) { return _mm512_fmadd_pd(left, right, sum); }
};

struct Floats {
  using Entry = float;
  using Vector = __m512;
  static constexpr std::size_t lanes = 16;
  static constexpr std::size_t vectors = 4;

  static Vector load(const Entry* from) { return _mm512_loadu_ps(from); }
  static void store(Entry* to, Vector values) { _mm512_storeu_ps(to, values); }
  static Vector broadcast(Entry value) { return _mm512_set1_ps(value); }
  static Vector multiply_add(Vector left, Vector right, Vector sum) { return _mm512_fmadd_ps(left, right, sum); }
};

}  // namespace

constinit const InstructionSet avx512_kernels{"AVX-512", MicroKernelsFor<Doubles>::table(512, 60),
                                              MicroKernelsFor<Floats>::table(512, 144)};

}  // namespace bsp::kernels::cpu
