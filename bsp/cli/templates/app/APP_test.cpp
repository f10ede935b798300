#include <bsp/testing.hpp>

TEST(App, AddsUpOnAnyNumberOfPeers) {
  for (const int peers : {1, 2, 3, 7}) {
    const auto result = bsp::testing::run_app(APP_PATH, {.peers = peers, .args = {"--limit", "100"}});
    ASSERT_TRUE(result.succeeded());
    EXPECT_EQ(result.out, "5050\n");
  }
}
