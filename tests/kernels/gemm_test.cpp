// The table of cases on every back end and kernel that this machine has. The others show as skipped.
#include <gmock/gmock.h>

#include <bsp/kernels/select.hpp>

#include "tests/kernels/gemm_cases.hpp"
#include "tests/kernels/general_gemm.hpp"

namespace bsp::kernels {
namespace {

struct Engine {
  const char* name;
  const char* backend;
  const char* devices;
  GemmOptions options{};
  int threads = 2;
  CpuKernel cpu_kernel = CpuKernel::automatic;
};

const std::array engines{Engine{"cpu", "cpu", ""},
                         Engine{"cpu_one_thread", "cpu", "", {}, 1},
                         Engine{"cpu_avx512", "cpu", "", {}, 2, CpuKernel::avx512},
                         Engine{"cpu_avx2", "cpu", "", {}, 2, CpuKernel::avx2},
                         Engine{"cpu_openblas", "cpu", "", {}, 2, CpuKernel::openblas},
                         Engine{"openmp_host", "openmp", "host"},
                         Engine{"openmp_host_14_1024", "openmp", "host", {.grid_size = 14, .block_size = 1024}},
                         Engine{"openmp_gpu", "openmp", ""},
                         Engine{"cuda_cublas", "cuda", ""},
                         Engine{"cuda_tiled", "cuda", "", {.kernel = Kernel::tiled}},
                         Engine{"cuda_tiled_1_block", "cuda", "", {.grid_size = 1}},
                         Engine{"cuda_tiled_14_1024", "cuda", "", {.grid_size = 14, .block_size = 1024}},
                         Engine{"cuda_tiled_3_33", "cuda", "", {.grid_size = 3, .block_size = 33}}};

class OnEveryEngine : public ::testing::TestWithParam<Engine> {
 protected:
  void SetUp() override {
    try {
      selection = select(GetParam().backend, GetParam().devices);
      device = open(selection, {.threads = GetParam().threads, .cpu_kernel = GetParam().cpu_kernel});
    } catch (const std::invalid_argument& error) {
      GTEST_SKIP() << error.what();
    }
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

INSTANTIATE_TEST_SUITE_P(, OnEveryEngine, ::testing::ValuesIn(engines),
                         [](const auto& named) { return named.param.name; });

TEST_P(OnEveryEngine, MatchesAPlainLoop) { expect_the_table(Precision::f64); }
TEST_P(OnEveryEngine, MatchesInSinglePrecision) { expect_the_table(Precision::f32); }

TEST_P(OnEveryEngine, TakesMatricesLargerThanItsMemory) {
  device = open(selection, {.device_memory = 100 << 10});
  expect_the_table(Precision::f64);
}

TEST_P(OnEveryEngine, KeepsBuffersAndRefusesWhatDoesNotFit) {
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

TEST_P(OnEveryEngine, TakesAnyTypesLayoutsAndScalesOnEitherSide) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    if (seed == 45) device = open(selection, {.device_memory = 60 << 10, .cpu_kernel = GetParam().cpu_kernel});
    EXPECT_TRUE(gemm_cases::multiplies_in_general(*device, gemm_cases::shape_for(seed, 90), seed, GetParam().options));
  }
}

TEST_P(OnEveryEngine, OperandsStayOnTheDeviceFromOneProductToTheNext) {
  auto memory = device->allocate<float>(12);
  memory.write(0, std::vector<float>{1, 2, 3, 4});
  const MatrixRef x = memory.matrix(2, 2);
  device->gemm({.a = x, .b = x, .c = memory.matrix(2, 2, 4), .options = GetParam().options});
  device->gemm(
      {.a = memory.matrix(2, 2, 4), .b = x.transposed(), .c = memory.matrix(2, 2, 8), .options = GetParam().options});
  EXPECT_THAT(memory.read(8, 4), ::testing::ElementsAre(27, 61, 59, 133));
  EXPECT_EQ(device->statistics().bytes_uploaded + device->statistics().bytes_downloaded, 0);
  EXPECT_THROW(static_cast<void>(memory.matrix(2, 2, 9)), std::out_of_range);
}

TEST_P(OnEveryEngine, OnlyCublasTakesTf32AndEmulatedF64) {
  for (const Precision precision : {Precision::tf32, Precision::f64_emulated}) {
    GemmOptions options = GetParam().options;
    options.precision = precision;
    const auto gemm = [&](auto a, auto b, auto c) { device->gemm(a, b, c, options); };
    const auto passes = [&] {
      return gemm_cases::multiplies<double>(gemm_cases::cases[6], gemm,
                                            precision == Precision::tf32 ? 0x1p-14 : 0x1p-50);
    };
    if (std::string_view(GetParam().name) == "cuda_cublas") {
      EXPECT_TRUE(passes());
    } else {
      EXPECT_THROW(static_cast<void>(passes()), std::invalid_argument);
    }
  }
}

/// A device as a user of the first release wrote it, which knows only products of doubles.
class DoublesOnly final : public Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return real_->info(); }
  [[nodiscard]] std::string engine(const GemmOptions& /*options*/) const override { return "doubles only"; }
  [[nodiscard]] Statistics statistics() const override { return {}; }

 private:
  void multiply_tiles(const Product& product, TileSink& sink) override { real_->multiply(product, sink); }

  std::unique_ptr<Device> real_ = open(select("cpu"));
};

TEST(OwnDevice, GetsTheGeneralProductForFree) {
  DoublesOnly device;
  for (unsigned seed = 0; seed < 20; ++seed)
    EXPECT_TRUE(gemm_cases::multiplies_in_general(device, gemm_cases::shape_for(seed, 40), seed));
}

}  // namespace
}  // namespace bsp::kernels
