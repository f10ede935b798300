#include "kernels/cpu/openblas.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/kernels/gemm_cases.hpp"

extern "C" [[gnu::weak]] void gotoblas_dynamic_init();
extern "C" [[gnu::weak]] void gotoblas_dynamic_quit();

namespace bsp::kernels::cpu {
namespace {

TEST(OpenBlas, SizesPastItsLimitAreCutUp) {
  for (const auto& shape : gemm_cases::cases) {
    EXPECT_TRUE(gemm_cases::multiplies<double>(shape, [](auto a, auto b, auto c) { gemm(a, b, c, false, 60); }));
  }
}

TEST(OpenBlas, Sse3KernelsAreReplacedUnlessTheUserChoseThem) {
#ifdef __x86_64__
  if (gotoblas_dynamic_init == nullptr || !__builtin_cpu_supports("avx2")) GTEST_SKIP() << "no choice of kernels here";
  ::setenv("OPENBLAS_CORETYPE", "Prescott", 1);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
  const std::string slow = describe_openblas();
  correct_kernel_choice();
  EXPECT_EQ(describe_openblas(), slow);

  ::unsetenv("OPENBLAS_CORETYPE");
  correct_kernel_choice();
  EXPECT_THAT(describe_openblas(), ::testing::ContainsRegex("(Haswell|SkylakeX) kernels"));
  EXPECT_EQ(std::getenv("OPENBLAS_CORETYPE"), nullptr);
  EXPECT_TRUE(
      gemm_cases::multiplies<double>(gemm_cases::cases[2], [](auto a, auto b, auto c) { gemm(a, b, c, false); }));
#else
  GTEST_SKIP() << "only x86 processors have SSE3 kernels";
#endif
}

}  // namespace
}  // namespace bsp::kernels::cpu
