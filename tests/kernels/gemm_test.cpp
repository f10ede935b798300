// The table of cases on every back end and kernel that this machine has. The others show as skipped.
#include <gmock/gmock.h>

#include <bsp/kernels/select.hpp>

#include "tests/kernels/gemm_cases.hpp"

namespace bsp::kernels {
namespace {

struct Engine {
  const char* name;
  const char* backend;
  const char* devices;
  GemmOptions options{};
  int threads = 2;
};

const std::array engines{Engine{"cpu", "cpu", ""},
                         Engine{"cpu_one_thread", "cpu", "", {}, 1},
                         Engine{"openmp_host", "openmp", "host"},
                         Engine{"openmp_host_14_1024", "openmp", "host", {.grid_size = 14, .block_size = 1024}},
                         Engine{"openmp_gpu", "openmp", ""},
                         Engine{"cuda_cublas", "cuda", ""},
                         Engine{"cuda_tiled", "cuda", "", {.kernel = Kernel::tiled}},
                         Engine{"cuda_tiled_1_block", "cuda", "", {.grid_size = 1}},
                         Engine{"cuda_tiled_14_1024", "cuda", "", {.grid_size = 14, .block_size = 1024}},
                         Engine{"cuda_tiled_3_33", "cuda", "", {.grid_size = 3, .block_size = 33}}};

class Gemm : public ::testing::TestWithParam<Engine> {
 protected:
  void SetUp() override {
    try {
      selection = select(GetParam().backend, GetParam().devices);
    } catch (const std::invalid_argument& error) {
      GTEST_SKIP() << error.what();
    }
    device = open(selection, {.threads = GetParam().threads});
  }

  void expect_the_table(Precision precision) {
    GemmOptions options = GetParam().options;
    options.precision = precision;
    const auto gemm = [&](auto a, auto b, auto c) { device->gemm(a, b, c, options); };
    const double epsilon = precision == Precision::f32 ? 0x1p-23 : 0x1p-52;
    for (const auto& shape : gemm_cases::cases) EXPECT_TRUE(gemm_cases::multiplies<double>(shape, gemm, epsilon));
    EXPECT_TRUE(gemm_cases::multiplies<double>({"no terms", 3, 0, 4}, gemm));
    EXPECT_TRUE(gemm_cases::multiplies<double>({"no rows", 0, 3, 4}, gemm));
    EXPECT_EQ(static_cast<bool>(gemm_cases::multiplies<double>(gemm_cases::cases[2], gemm)),
              precision == Precision::f64)
        << "the arithmetic has the other precision";
  }

  Selection selection;
  std::unique_ptr<Device> device;
};

INSTANTIATE_TEST_SUITE_P(, Gemm, ::testing::ValuesIn(engines), [](const auto& named) { return named.param.name; });

TEST_P(Gemm, MatchesAPlainLoop) { expect_the_table(Precision::f64); }
TEST_P(Gemm, MatchesInSinglePrecision) { expect_the_table(Precision::f32); }

TEST_P(Gemm, TakesMatricesLargerThanItsMemory) {
  device = open(selection, {.device_memory = 100 << 10});
  expect_the_table(Precision::f64);
}

TEST_P(Gemm, KeepsBuffersAndRefusesWhatDoesNotFit) {
  auto buffer = device->allocate<float>(5);
  buffer.write(0, std::vector<float>{1, 2, 3, 4, 5});
  buffer.write(3, std::vector<float>{9});
  EXPECT_THAT(buffer.read(2, 3), ::testing::ElementsAre(3, 9, 5));
  EXPECT_THROW(static_cast<void>(buffer.read(3, 3)), std::out_of_range);

  std::array<double, 6> values{};
  EXPECT_THROW(device->gemm({values.data(), 2, 3}, {values.data(), 2, 3}, {values.data(), 2, 3}),
               std::invalid_argument);
  EXPECT_THROW(device->gemm({values.data(), 2, 3}, {values.data(), 3, 2}, {values.data(), 2, 3}),
               std::invalid_argument);
}

/// Small whole numbers make every order of summation exact, so the result must equal a plain loop's.
TEST(CpuGemm, TheOwnKernelAndStrassenAreExactOnAwkwardShapes) {
  for (const auto [m, k, n] :
       {std::array<std::size_t, 3>{1, 1, 1}, {7, 2, 9}, {53, 257, 131}, {1039, 35, 41}, {100, 600, 68}}) {
    std::vector<double> a(m * k);
    std::vector<double> b(k * n);
    std::vector<double> expected(m * n);
    for (std::size_t index = 0; index < a.size(); ++index) a[index] = static_cast<double>(index * index % 19) - 9;
    for (std::size_t index = 0; index < b.size(); ++index) b[index] = static_cast<double>(index * index % 23) - 11;
    for (std::size_t entry = 0; entry < expected.size(); ++entry) {
      for (std::size_t inner = 0; inner < k; ++inner)
        expected[entry] += a[entry / n * k + inner] * b[inner * n + entry % n];
    }
    for (const int threads : {1, 2}) {
      for (const int depth : {0, 1, 3}) {
        std::vector<double> c(m * n, NAN);
        open(select("cpu"), {.threads = threads})
            ->gemm({a.data(), m, k}, {b.data(), k, n}, {c.data(), m, n}, {.strassen_depth = depth});
        EXPECT_TRUE(c == expected) << m << " x " << k << " x " << n << ", depth " << depth << ", threads " << threads;
      }
    }
  }
}

}  // namespace
}  // namespace bsp::kernels
