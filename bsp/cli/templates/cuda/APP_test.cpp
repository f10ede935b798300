#include <bsp/kernels/select.hpp>
#include <bsp/testing.hpp>

void expect_a_full_round(const char* backend) {
  const auto result = bsp::testing::run_app(APP_PATH, {.peers = 3, .args = {"--size", "100", "--backend", backend}});
  ASSERT_TRUE(result.succeeded());
  EXPECT_EQ(result.out, "300\n");
}

TEST(App, RunsOnTheCpu) { expect_a_full_round("cpu"); }

TEST(App, RunsOnAGpu) {
  const auto cards = bsp::kernels::survey(bsp::kernels::Backend::cuda);
  if (!cards.problem.empty()) GTEST_SKIP() << cards.problem;
  expect_a_full_round("cuda");
}
