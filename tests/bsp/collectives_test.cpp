#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Peer;

class Collectives : public EveryTransport {};
OVER_EVERY_TRANSPORT(Collectives);

void use_every_collective(Peer& peer) {
  const int last = peer.count() - 1;
  for (const std::size_t size : {1, 5000, 400'000}) {
    const auto text_of = [&](int index) { return std::string(size, static_cast<char>('a' + index)); };
    std::vector<std::string> all;
    std::string joined;
    for (int index = 0; index < peer.count(); ++index) joined += all.emplace_back(text_of(index));
    const std::string mine = text_of(peer.index());

    EXPECT_TRUE(peer.broadcast(last, mine) == all.back());
    EXPECT_TRUE(peer.gather(last, mine) == (peer.index() == last ? all : std::vector<std::string>{}));
    EXPECT_TRUE(peer.all_gather(mine) == all);
    EXPECT_TRUE(peer.all_reduce(mine, bsp::Sum{}) == joined);
  }
  EXPECT_EQ(peer.all_reduce(peer.index(), bsp::Max{}), last);
  EXPECT_THAT(peer.all_reduce(std::vector{peer.index(), -peer.index()}, bsp::Min{}), ElementsAre(0, -last));
  // Only a sum in peer order loses every one of the small terms.
  EXPECT_EQ(peer.all_reduce(peer.index() == 0 ? 0x1p53 : 1.0, bsp::Sum{}), 0x1p53);
  EXPECT_EQ(peer.all_gather(bsp::Nothing{}).size(), peer.count());
}

TEST_P(Collectives, GiveKnownAnswers) {
  for (const int peers : awkward_peer_counts) EXPECT_TRUE(run<use_every_collective>(on(peers)).succeeded());
}

TEST_P(Collectives, LeaveMessagesAndTheSuperstepAlone) {
  EXPECT_TRUE(run(on(3), [](Peer& peer) {
                constexpr bsp::Channel<std::string> words{"words"};
                peer.send(next(peer), words, "old");
                peer.sync();
                peer.send(next(peer), words, std::string(1 << 20, 'x'));
                peer.send(next(peer), words, "new");
                EXPECT_EQ(peer.all_reduce(1, bsp::Sum{}), 3);
                EXPECT_EQ(peer.superstep(), 1);
                EXPECT_THAT(peer.messages(words).values(), ElementsAre("old"));
                peer.sync();
                EXPECT_THAT(peer.messages(words).values(), ElementsAre(::testing::SizeIs(1 << 20), "new"));
              }).succeeded());
}

TEST(Collective, ADisagreementNamesBothCalls) {
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.index() == 0 ? peer.sync() : static_cast<void>(peer.all_gather(1));
              }).failed_with("in superstep 0, peer 0 called sync() while peer 1 called all_gather()"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.broadcast(peer.index(), 1);
              }).failed_with("peer 0 called broadcast() from peer 0 while peer 1 called broadcast() from peer 1"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.index() == 0 ? peer.all_gather(1).clear() : peer.all_gather(1.0F).clear();
              }).failed_with("called it with another type"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.index() == 0 ? peer.all_reduce(1, bsp::Sum{}) : peer.all_reduce(1, bsp::Max{});
              }).failed_with("another type or fold"));
  EXPECT_TRUE(run({}, [](Peer& peer) { peer.gather(5, 1); }).failed_with("gather() to peer 5"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.all_reduce(std::vector<int>(1 + peer.index()), bsp::Sum{});
              }).failed_with("cannot fold vectors of 1 and 2 entries"));
}

}  // namespace
