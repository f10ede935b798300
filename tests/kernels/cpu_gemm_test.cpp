// What is particular to the cpu back end: its threads, its blocking and Strassen's recursion, on each of its kernels.
#include <gmock/gmock.h>

#include <bsp/kernels/select.hpp>

#include "tests/kernels/gemm_cases.hpp"
#include "tests/kernels/general_gemm.hpp"

namespace bsp::kernels {
namespace {

class CpuGemm : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!runs_here(cpu_kernel_named(GetParam()))) GTEST_SKIP() << "this processor cannot run these kernels";
  }

  static std::unique_ptr<Device> on(int threads) {
    return open(select("cpu"), {.threads = threads, .cpu_kernel = cpu_kernel_named(GetParam())});
  }
};

INSTANTIATE_TEST_SUITE_P(, CpuGemm, ::testing::Values("avx512", "avx2", "openblas"),
                         [](const auto& named) { return named.param; });

TEST_P(CpuGemm, IsExactOnShapesThatPassEveryBlock) {
  unsigned seed = 0;
  for (const GemmShape shape : {GemmShape{1039, 35, 141}, {31, 1100, 270}, {13, 40, 9001}, {203, 530, 67}}) {
    for (const int threads : {1, 2, 5}) EXPECT_TRUE(gemm_cases::multiplies_in_general(*on(threads), shape, ++seed));
  }
}

TEST_P(CpuGemm, StrassenIsExactOnAwkwardShapesAtEveryDepth) {
  const auto device = on(3);
  for (unsigned seed = 0; seed < 40; ++seed) {
    EXPECT_TRUE(gemm_cases::multiplies_in_general(*device, gemm_cases::shape_for(seed, 110), seed,
                                                  {.strassen_depth = static_cast<int>(1 + seed % 4)}));
  }
  for (const GemmShape shape : {GemmShape{301, 1101, 133}, {50, 70, 4500}})
    EXPECT_TRUE(gemm_cases::multiplies_in_general(*device, shape, 3, {.strassen_depth = 1}));
}

TEST_P(CpuGemm, TheBitsDependNeitherOnThreadsNorOnTiles) {
  if (std::string_view(GetParam()) == "openblas") GTEST_SKIP() << "OpenBLAS makes no such promise";
  constexpr GemmShape shape{407, 1300, 333};
  gemm_cases::Guarded<float> a(shape.m, shape.k);
  gemm_cases::Guarded<float> b(shape.k, shape.n);
  a.randomise(1);
  b.randomise(2);
  const auto product = [&](int threads, int depth, std::size_t top, std::size_t left) {
    std::vector<float> c(shape.m * shape.n);
    const MatrixView<float> whole{c.data(), shape.m, shape.n};
    for (const Tile tile : {Tile{0, 0, top, shape.n}, Tile{top, 0, shape.m - top, left},
                            Tile{top, left, shape.m - top, shape.n - left}}) {
      on(threads)->gemm({.a = a.view.part({tile.row, 0, tile.rows, shape.k}),
                         .b = b.view.part({0, tile.col, shape.k, tile.cols}),
                         .c = whole.part(tile),
                         .alpha = 0.3,
                         .options = {.strassen_depth = depth}});
    }
    return c;
  };
  EXPECT_TRUE(product(1, 0, 0, 0) == product(7, 0, 101, 37));
  EXPECT_TRUE(product(1, 2, 0, 0) == product(4, 2, 0, 0));
  EXPECT_FALSE(product(1, 0, 0, 0) == product(1, 2, 0, 0)) << "the recursion was not used";
}

/// One large term and many small ones: a sum loses every small term that it adds straight to the large one.
TEST_P(CpuGemm, NoSumIsLongerThanItClaims) {
  constexpr GemmShape shape{12, 50'000, 16};
  std::vector<float> a(shape.m * shape.k, 0x1p-24F);
  for (std::size_t row = 0; row < shape.m; ++row) a[row * shape.k] = 1;
  const std::vector<float> ones(shape.k * shape.n, 1);
  std::vector<float> c(shape.m * shape.n);
  const auto device = on(2);
  device->gemm({{a.data(), shape.m, shape.k}, {ones.data(), shape.k, shape.n}, {c.data(), shape.m, shape.n}});
  const double exact = 1 + (shape.k - 1) * 0x1p-24;
  EXPECT_LE(exact - c.back(), static_cast<double>(device->longest_sum(shape, ElementType::f32, {})) * 0x1p-24);
}

}  // namespace
}  // namespace bsp::kernels
