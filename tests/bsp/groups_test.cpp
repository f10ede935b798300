#include <fstream>
#include <thread>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Group;
using bsp::Peer;

class Groups : public EveryTransport {};
OVER_EVERY_TRANSPORT(Groups);

TEST_P(Groups, DivideAGridIntoRowsAndColumns) {
  EXPECT_TRUE(run(on(6), [](Peer& peer) {
                const int r = peer.index() / 3;
                const int c = peer.index() % 3;
                Group row = peer.world().split(r, -c, "row");
                Group column = peer.world().split(c);
                EXPECT_EQ(std::tuple(row.index(), row.count(), row.peer(0)), std::tuple(2 - c, 3, 3 * r + 2));
                EXPECT_EQ(row.name(), fmt::format("row[{}]", r));
                EXPECT_EQ(column.name(), fmt::format("split2[{}]", c));
                EXPECT_THAT(row.all_gather(peer.index()), ElementsAre(3 * r + 2, 3 * r + 1, 3 * r));
                EXPECT_THAT(column.all_gather(peer.index()), ElementsAre(c, c + 3));
                EXPECT_EQ(column.all_reduce(row.all_reduce(peer.index(), bsp::Sum{}), bsp::Sum{}), 15);

                Group pair = row.split(c == 1 ? -1 : 1);
                EXPECT_EQ(pair.name(), fmt::format("row[{}].split1[{}]", r, c == 1 ? -1 : 1));
                Group copy = pair;
                EXPECT_EQ((c == 0 ? copy : pair).all_reduce(c, bsp::Sum{}), c == 1 ? 1 : 2);
              }).succeeded());
}

TEST_P(Groups, WorkAtTheirOwnPaceBesideMessages) {
  EXPECT_TRUE(run(on(4), [](Peer& peer) {
                constexpr bsp::Channel<std::string> words{"words"};
                const int colour = peer.index() % 2;
                Group half = peer.world().split(colour);
                Group twin = peer.world().split(colour);
                peer.send(next(peer), words, std::string(300'000, 'x'));
                // The odd half begins only when the even half is done, so neither may need the other.
                while (colour == 1 && !std::filesystem::exists("done")) std::this_thread::yield();
                for (int turn = 0; turn < 3 + 20 * colour; ++turn) {
                  EXPECT_EQ(half.all_reduce(std::vector(5000, turn), bsp::Sum{}).back(), 2 * turn);
                  EXPECT_EQ(twin.broadcast(1, std::string(20'000 + peer.index(), 'x')).size(), 20'002 + colour);
                }
                if (peer.index() == 0) std::ofstream("done").put(0);
                peer.sync();
                EXPECT_EQ(peer.messages(words).size(), 1);
              }).succeeded());
}

TEST_P(Groups, ThatWaitForOneAnotherFailTheJobAndAreNamed) {
  EXPECT_TRUE(
      run(on(3),
          [](Peer& peer) {
            // Each pair of peers has a group, and each peer begins with the one that its partner takes second.
            std::vector<Group> without;
            without.reserve(3);
            for (int left_out = 0; left_out < 3; ++left_out)
              without.push_back(peer.world().split(peer.index() == left_out ? 1 : 0, 0, fmt::format("no{}", left_out)));
            without[previous(peer)].all_reduce(1, bsp::Sum{});
            without[next(peer)].barrier();
          })
          .failed_with("peers wait for one another: peer 0 waits in all_reduce() of no2[0] for peer 1; peer 1 waits "
                       "in all_reduce() of no0[0] for peer 2; peer 2 waits in all_reduce() of no1[0] for peer 0"));
}

TEST(Group, AMemberThatSkipsACallIsNamed) {
  EXPECT_TRUE(
      run({},
          [](Peer& peer) {
            Group all = peer.world().split(0, 0, "all");
            if (peer.index() == 1) all.gather(0, 1);
          })
          .failed_with(
              "peer 0 has finished and waits for peer 1; peer 1 waits in gather() of all[0] to member 0 for peer 0"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                Group all = peer.world().split(0, 0, "all");
                peer.index() == 0 ? peer.sync() : all.barrier();
              }).failed_with("peer 0 waits in sync() for peer 1; peer 1 waits in barrier() of all[0] for peer 0"));
}

TEST(Group, DifferentCallsAreNamedWithTheirPeers) {
  EXPECT_TRUE(run({.peers = 4}, [](Peer& peer) {
                Group half = peer.world().split(peer.index() / 2, 0, "half");
                peer.index() == 3 ? half.scan(1, bsp::Sum{}) : half.all_reduce(1, bsp::Sum{});
              }).failed_with("peer 2 called all_reduce() of half[1] while peer 3 called scan() of half[1]"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.world().split(0, 0, "all").reduce(2, 1, bsp::Sum{});
              }).failed_with("reduce() to member 2, but the members of all[0] are 0 to 1"));
}

TEST_P(Groups, ThatOnlyWaitForASlowPeerAreLeftAlone) {
  EXPECT_TRUE(run(on(4, {{"bsp.heartbeat.timeout.seconds", "60"}}), [](Peer& peer) {
                Group row = peer.world().split(peer.index() / 2);
                Group column = peer.world().split(peer.index() % 2);
                // Each peer in turn is slow enough for the others to show the master whom they wait for.
                for (int slow = 0; slow < 4; ++slow) {
                  if (peer.index() == slow) std::this_thread::sleep_for(std::chrono::milliseconds(170));
                  EXPECT_EQ(column.all_reduce(row.all_reduce(1, bsp::Sum{}), bsp::Sum{}), 4);
                }
              }).succeeded());
}

void iterate_in_groups(Peer& peer) {
  Group row = peer.world().split(peer.index() / 2);
  std::uint64_t state = peer.index() + 1;
  for (const int round : peer.rounds(6, state)) {
    Group shifting = peer.world().split((peer.index() + round) % 3);
    state = 31 * row.scan(state, bsp::Sum{}) + shifting.all_reduce(state, bsp::Sum{});
  }
  peer.log("{}", state);
}

TEST_P(Groups, SurviveARestart) {
  JobOptions options = on(4);
  const auto calm = run<iterate_in_groups>(options);
  options.kill = {.peer = 2, .round = 4};
  const auto restarted = run<iterate_in_groups>(options);
  ASSERT_TRUE(restarted.succeeded());
  EXPECT_THAT(restarted.err, HasSubstr("restarting from the checkpoint"));
  for (int peer = 0; peer < 4; ++peer) EXPECT_THAT(restarted.log(peer), ElementsAre(calm.log(peer).at(0)));
}

}  // namespace
