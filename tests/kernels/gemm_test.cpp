#include <bsp/kernels/select.hpp>

#include "tests/kernels/gemm_cases.hpp"

namespace bsp::kernels {
namespace {

class Gemm : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      selection = select(GetParam());
    } catch (const std::invalid_argument& error) {
      GTEST_SKIP() << error.what();
    }
    device = open(selection);
  }

  Selection selection;
  std::unique_ptr<Device> device;
};

INSTANTIATE_TEST_SUITE_P(, Gemm, ::testing::Values("cpu", "cuda"), [](const auto& named) { return named.param; });

TEST_P(Gemm, MatchesAPlainLoop) {
  const auto gemm = [&](auto a, auto b, auto c) { device->gemm(a, b, c); };
  for (const auto& shape : gemm_cases::cases) EXPECT_TRUE(gemm_cases::multiplies<double>(shape, gemm));
  EXPECT_TRUE(gemm_cases::multiplies<double>({"no terms", 3, 0, 4}, gemm));
  EXPECT_TRUE(gemm_cases::multiplies<double>({"no rows", 0, 3, 4}, gemm));
}

TEST_P(Gemm, RefusesShapesThatDoNotAgree) {
  std::array<double, 6> values{};
  EXPECT_THROW(device->gemm({values.data(), 2, 3}, {values.data(), 2, 3}, {values.data(), 2, 3}),
               std::invalid_argument);
  EXPECT_THROW(device->gemm({values.data(), 2, 3}, {values.data(), 3, 2}, {values.data(), 2, 3}),
               std::invalid_argument);
}

}  // namespace
}  // namespace bsp::kernels
