#include <gtest/gtest-spi.h>
#include <unistd.h>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Peer;

constexpr int line_of_the_expectation = __LINE__ + 1;
void expect_not_peer_one(Peer& peer) { EXPECT_NE(peer.index(), 1); }

TEST(Testing, AFailedExpectationInAPeerFailsTheTestWithItsPlace) {
  ::testing::TestPartResultArray failures;
  {
    const ::testing::ScopedFakeTestPartResultReporter intercept(&failures);
    run<expect_not_peer_one>({.peers = 3});
  }
  ASSERT_EQ(failures.size(), 1);
  EXPECT_STREQ(failures.GetTestPartResult(0).file_name(), __FILE__);
  EXPECT_EQ(failures.GetTestPartResult(0).line_number(), line_of_the_expectation);
  EXPECT_THAT(failures.GetTestPartResult(0).message(), HasSubstr("In peer 1: Expected: (peer.index()) != (1)"));
}

TEST(Testing, PeersAreProcessesOfTheirOwn) {
  const auto result = run({.peers = 3}, [](Peer& peer) { peer.log("{}", ::getpid()); });
  const std::set processes{result.log(0).at(0), result.log(1).at(0), result.log(2).at(0), std::to_string(::getpid())};
  EXPECT_EQ(processes.size(), 4);
}

void hang() {
  run({.timeout = std::chrono::seconds(1)}, [](Peer&) { ::pause(); });
}

TEST(Testing, AJobThatHangsFailsTheTest) { EXPECT_NONFATAL_FAILURE(hang(), "ran past JobOptions::timeout"); }

}  // namespace
