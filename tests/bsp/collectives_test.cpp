#include <sys/resource.h>
#include <unistd.h>

#include <cmath>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Group;
using bsp::Peer;

class Collectives : public EveryTransport {};
OVER_EVERY_TRANSPORT(Collectives);

void move_whole_values(Group& group, std::size_t size) {
  const int last = group.count() - 1;
  const auto text = [&](int from, int to) {
    return std::string(size, static_cast<char>('a' + from)) + std::to_string(to);
  };
  std::vector<std::string> all;
  std::vector<std::string> outgoing;
  std::vector<std::string> incoming;
  for (int other = 0; other <= last; ++other) {
    all.push_back(text(other, 0));
    outgoing.push_back(text(group.index(), other));
    incoming.push_back(text(other, group.index()));
  }
  const std::string& mine = all[group.index()];
  EXPECT_TRUE(group.broadcast(last, mine) == all.back());
  EXPECT_TRUE(group.gather(last, mine) == (group.index() == last ? all : std::vector<std::string>{}));
  EXPECT_TRUE(group.all_gather(mine) == all);
  EXPECT_TRUE(group.scatter(last / 2, outgoing) == text(last / 2, group.index()));
  EXPECT_TRUE(group.all_to_all(outgoing) == incoming);
  EXPECT_TRUE(std::ranges::equal(group.broadcast(last / 2, std::pair(7, bsp::Array<char>::copy_of(mine))).second,
                                 all[last / 2]));
}

/// Joining strings shows any change of order. Every third member's is short, so that it rides in the barrier's frames.
void fold_whole_values(Group& group, std::size_t size) {
  const auto text = [&](int member) {
    return std::string(member % 3 == 1 ? 1 : size, static_cast<char>('a' + member));
  };
  const auto joined = [&](int members) {
    std::string all;
    for (int member = 0; member < members; ++member) all += text(member);
    return all;
  };
  const std::string mine = text(group.index());
  const std::string all = joined(group.count());
  const int root = group.count() / 2;
  EXPECT_TRUE(group.all_reduce(mine, bsp::Sum{}) == all);
  EXPECT_TRUE(group.reduce(root, mine, bsp::Sum{}) == (group.index() == root ? std::optional(all) : std::nullopt));
  EXPECT_TRUE(group.scan(mine, bsp::Sum{}) == joined(group.index() + 1));
  EXPECT_TRUE(group.exclusive_scan(mine, bsp::Sum{}) ==
              (group.index() == 0 ? std::nullopt : std::optional(joined(group.index()))));
  EXPECT_TRUE(group.reduce_scatter(std::vector(3, mine), bsp::Sum{}) == std::vector(group.part(3).size(), all));
}

/// Returns the sums over the members from `first` to before `end`, from left to right. The terms differ so much in size
/// that another order rounds differently. They repeat with a prime period, which no chunk has.
std::vector<double> serial_sums(int first, int end, std::size_t size) {
  constexpr std::size_t period = 997;
  std::vector<double> sums(period);
  for (int member = first; member < end; ++member) {
    for (std::size_t entry = 0; entry < period; ++entry)
      sums[entry] += std::ldexp(std::sin(static_cast<double>(member * period + entry + 1)),
                                static_cast<int>(entry * (member + 1) % 40));
  }
  while (sums.size() < size) {
    const std::vector<double> so_far = sums;
    sums.insert(sums.end(), so_far.begin(), so_far.end());
  }
  sums.resize(size);
  return sums;
}

bool same_bits(std::span<const double> left, std::span<const double> right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size_bytes()) == 0);
}

void fold_entries(Group& group, std::size_t size) {
  const int own = group.index();
  std::vector<double> mine = serial_sums(own, own + 1, size);
  const std::vector<double> all = serial_sums(0, group.count(), size);
  EXPECT_TRUE(same_bits(group.all_reduce(mine, bsp::Sum{}), all));
  for (const int root : {0, group.count() - 1}) {
    const auto at_root = group.reduce(root, mine, bsp::Sum{});
    EXPECT_TRUE(own == root ? at_root && same_bits(*at_root, all) : !at_root);
  }
  const bsp::Range part = group.part(size);
  EXPECT_TRUE(same_bits(group.reduce_scatter(mine, bsp::Sum{}), std::span(all).subspan(part.begin, part.size())));
  EXPECT_TRUE(same_bits(group.scan(mine, bsp::Sum{}), serial_sums(0, own + 1, size)));
  const auto before = group.exclusive_scan(mine, bsp::Sum{});
  EXPECT_TRUE(own == 0 ? !before : before && same_bits(*before, serial_sums(0, own, size)));
  group.all_reduce(std::span(mine), [](double left, double right) { return left + right; });
  EXPECT_TRUE(same_bits(mine, all));
}

void fold_small_values(Group& group) {
  const int own = group.index();
  const int last = group.count() - 1;
  EXPECT_EQ(group.all_reduce(own, bsp::Max{}), last);
  EXPECT_THAT(group.all_reduce(std::vector{own, -own}, bsp::Min{}), ElementsAre(0, -last));
  EXPECT_THAT(group.all_reduce(std::array{own, -own}, bsp::Max{}), ElementsAre(last, 0));
  EXPECT_THAT(group.all_reduce(std::array{1, 2, 3}, bsp::Sum{}), ElementsAre(last + 1, 2 * last + 2, 3 * last + 3));
  EXPECT_EQ(group.all_reduce(std::pair(own / 2, -own), bsp::Min{}), std::pair(0, -std::min(last, 1)));
  // Only a sum in order loses every one of the small terms.
  EXPECT_EQ(group.all_reduce(own == 0 ? 0x1p53 : 1.0, bsp::Sum{}), 0x1p53);
  EXPECT_EQ(group.scan(own, bsp::Sum{}), own * (own + 1) / 2);
  EXPECT_EQ(group.exclusive_scan(2, bsp::Sum{}).value_or(0), 2 * own);
  EXPECT_EQ(group.all_gather(bsp::Nothing{}).size(), group.count());
  EXPECT_EQ(group.all_to_all(std::vector<bool>(group.count(), own == 0)).front(), true);
  group.barrier();
}

void use_every_collective_in(Group& group) {
  for (const std::size_t size : {1, 5000, 400'000}) {
    move_whole_values(group, size);
    fold_whole_values(group, size);
  }
  // Under the smallest budget, the longest fills the window of chunks more than once.
  for (const std::size_t size : {0, 3, 2001, 300'007}) fold_entries(group, size);
  fold_small_values(group);
}

void use_every_collective(Peer& peer) { use_every_collective_in(peer.world()); }

TEST_P(Collectives, GiveKnownAnswers) {
  for (const int peers : awkward_peer_counts)
    EXPECT_TRUE(run<use_every_collective>(on(peers, {{"bsp.peer.memory", "16M"}})).succeeded());
}

TEST(Collective, GivesTheSameAnswersHoweverTheMembersLieOnHosts) {
  // Eleven peers on one host meet in two circles. Four hosts make a chain with stages of two sizes, and eleven have
  // none.
  for (const char* hosts : {"1", "4", "11"}) {
    const JobOptions options{.peers = 11, .config = {{"bsp.test.hosts", hosts}, {"bsp.peer.memory", "16M"}}};
    EXPECT_TRUE(run<use_every_collective>(options).succeeded()) << hosts;
  }
  EXPECT_TRUE(run({.peers = 8, .config = {{"bsp.test.hosts", "2"}, {"bsp.transport", "shm"}}}, [](Peer& peer) {
                // The members change host at every step in the first group, and at every other step in the second.
                for (const int run_length : {1, 2}) {
                  Group group = peer.world().split(0, peer.local_index() / run_length);
                  use_every_collective_in(group);
                }
              }).succeeded());
}

TEST(Collective, MinAndMaxGiveNaNWhereverOneStood) {
  EXPECT_TRUE(run({.peers = 3}, [](Peer& peer) {
                std::vector<float> values(10'000, 1);
                values[peer.index()] = std::numeric_limits<float>::quiet_NaN();
                for (const auto& result : {peer.all_reduce(values, bsp::Min{}), peer.all_reduce(values, bsp::Max{})})
                  EXPECT_EQ(std::ranges::count_if(result, [](float value) { return std::isnan(value); }), 3);
              }).succeeded());
}

TEST(Collective, TheMemoryOfAFoldDoesNotGrowWithThePeers) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer holds on to freed memory";
#endif
  EXPECT_TRUE(run({.peers = 16, .config = {{"bsp.peer.memory", "1G"}}}, [](Peer& peer) {
                constexpr long megabytes = 16;
                using Block = std::array<char, 4096>;
                const std::vector<Block> values((megabytes << 20) / sizeof(Block));
                const auto keep_left = [](auto left, const auto& /*right*/) { return left; };
                EXPECT_EQ(peer.all_reduce(values, keep_left).size(), values.size());
                EXPECT_EQ(peer.reduce_scatter(values, keep_left).size(), values.size() / 16);
                rusage usage{};
                ::getrusage(RUSAGE_SELF, &usage);
                EXPECT_LT(usage.ru_maxrss >> 10, 10 * megabytes);
              }).succeeded());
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

TEST(Collective, LengthsThatWouldChooseDifferentWaysAreStillNamed) {
  EXPECT_TRUE(run({.peers = 3}, [](Peer& peer) {
                peer.all_reduce(std::vector<int>(peer.index() == 2 ? 1'000'000 : 1), bsp::Sum{});
              }).failed_with("cannot fold vectors of 1 and 1000000 entries"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.reduce_scatter(std::vector<std::string>(2 + peer.index()), bsp::Sum{});
              }).failed_with("cannot fold vectors of"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.all_to_all(std::vector<int>(3));
              }).failed_with("all_to_all() needs a value for each of the 2 members of world, but it was given 3"));
  EXPECT_TRUE(run({}, [](Peer& peer) { peer.scatter(0, std::vector<int>()); }).failed_with("scatter() needs a value"));
}

TEST(Collective, AFoldThatThrowsFailsTheJobEvenIfItIsCaught) {
  for (const char* size : {"1", "100000"}) {
    EXPECT_TRUE(run({.peers = 3, .config = {{"size", size}}}, [](Peer& peer) {
                  const std::string value(peer.config().get<std::size_t>("size"), 'x');
                  try {
                    peer.all_reduce(value, [](const std::string&, const std::string&) -> std::string {
                      throw std::domain_error("no sum");
                    });
                  } catch (const std::domain_error&) {
                    ::pause();
                  }
                }).failed_with("peer 0 failed in superstep 0: no sum"));
  }
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.all_reduce(1, [&](int left, int right) { return peer.all_reduce(left + right, bsp::Sum{}); });
              }).failed_with("a fold or a codec has tried to communicate"));
}

}  // namespace
