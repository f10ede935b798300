#include <numeric>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Peer;
using Numbers = std::vector<int>;

constexpr bsp::Channel<int> numbers{"numbers"};
constexpr bsp::Channel<std::string> words{"words"};
constexpr bsp::Channel<bsp::Array<std::uint64_t>> arrays{"arrays"};

class Messages : public EveryTransport {};
OVER_EVERY_TRANSPORT(Messages);

/// Lanes of every kind: empty, carried by the barrier, sent direct, and sent ahead in several batches.
int volume(int from, int to, int superstep) { return std::array{0, 3, 3000, 150'000}[(from + 2 * to + superstep) % 4]; }

void all_to_all(Peer& peer) {
  for (int superstep = 0; superstep < 4; ++superstep) {
    for (int to = 0; to < peer.count(); ++to) {
      for (int number = 0; number < volume(peer.index(), to, superstep); ++number)
        peer.send(to, numbers, number + superstep);
    }
    peer.sync();
    const auto messages = peer.messages(numbers);
    auto message = messages.begin();
    for (int from = 0; from < peer.count(); ++from) {
      for (int number = 0; number < volume(from, peer.index(), superstep); ++number, ++message) {
        if (message == messages.end() || message->from != from || message->value != number + superstep) {
          FAIL() << "message " << number << " from peer " << from << " in superstep " << superstep;
        }
      }
    }
    EXPECT_TRUE(message == messages.end());
  }
}

TEST_P(Messages, ArriveBySenderThenInSendingOrder) {
  for (const int peers : awkward_peer_counts) EXPECT_TRUE(run<all_to_all>(on(peers)).succeeded());
}

TEST_P(Messages, AreVisibleForOneSuperstepWithTheValueAtTheCall) {
  const auto result = run(on(3), [](Peer& peer) {
    std::string word = "first";
    peer.send(next(peer), words, word);
    word = "second";
    peer.send(next(peer), words, word);
    peer.send(peer.index(), numbers, 7);
    EXPECT_TRUE(peer.messages(numbers).empty());
    peer.sync();
    EXPECT_EQ(peer.superstep(), 1);
    EXPECT_EQ(peer.message_count(), 3);
    const auto kept = peer.messages(words);
    peer.sync();
    EXPECT_EQ(peer.message_count(), 0);
    EXPECT_TRUE(peer.messages(words).empty());
    EXPECT_THAT(kept.values(), ElementsAre("first", "second"));
  });
  ASSERT_TRUE(result.succeeded());
  EXPECT_EQ(result.counters.at("bsp.supersteps"), 2);
  EXPECT_EQ(result.counters.at("bsp.messages.sent"), 9);
  EXPECT_EQ(result.counters.at("bsp.messages.received"), 9);
  EXPECT_EQ(result.counters.at("bsp.bytes.sent"), 3 * (6 + 7 + 4));
  EXPECT_EQ(result.counters.at("bsp.bytes.received"), 3 * (6 + 7 + 4));
  EXPECT_GT(result.counters.at("bsp.sync.microseconds"), 0);
}

TEST_P(Messages, KeepToTheirSuperstepWhenAPeerRunsAhead) {
  EXPECT_TRUE(run(on(5), [](Peer& peer) {
                for (int superstep = 0; superstep < 500; ++superstep) {
                  peer.send((peer.index() + superstep) % peer.count(), words, std::string(superstep * 20, 'x'));
                  peer.sync();
                  ASSERT_THAT(peer.messages(words).values(), ElementsAre(std::string(superstep * 20, 'x')));
                }
              }).succeeded());
}

TEST_P(Messages, ArraysOfEverySizeArriveWholeAndOutliveTheirSuperstep) {
  EXPECT_TRUE(run(on(3), [](Peer& peer) {
                std::vector<bsp::Array<std::uint64_t>> kept;
                for (const std::size_t size : {0, 1, 511, 513, 1025, 32768, 32769, 600'000, 600'000}) {
                  auto buffer = peer.allocate<std::uint64_t>(size);
                  std::iota(buffer.begin(), buffer.end(), kept.size());
                  peer.send(next(peer), arrays, std::vector(buffer.begin(), buffer.end()));
                  peer.send(next(peer), arrays, buffer.freeze());
                  peer.sync();
                  for (const auto& [from, array] : peer.messages(arrays)) {
                    ASSERT_EQ(array.size(), size);
                    kept.push_back(array);
                  }
                }
                for (std::size_t index = 0; index < kept.size(); ++index) {
                  std::vector<std::uint64_t> expected(kept[index].size());
                  std::iota(expected.begin(), expected.end(), index / 2 * 2);
                  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), kept[index].begin())) << index;
                }
              }).succeeded());
}

TEST_P(Messages, ASliceOfAReceivedArrayCanBePassedOn) {
  EXPECT_TRUE(run(on(3), [](Peer& peer) {
                bsp::Array<std::uint64_t> array = std::vector<std::uint64_t>(200'000, peer.index());
                for (int hop = 0; hop < peer.count(); ++hop) {
                  peer.send(next(peer), arrays, array.slice(1, array.size() - 1));
                  peer.sync();
                  array = peer.messages(arrays).values().front();
                }
                EXPECT_EQ(std::count(array.begin(), array.end(), peer.index()), 200'000 - 3);
              }).succeeded());
}

TEST_P(Messages, FloodsBothWaysPassThroughASmallWindow) {
  EXPECT_TRUE(run(on(2, {{"bsp.transport.window", "64K"}}), [](Peer& peer) {
                for (int count = 0; count < 200; ++count)
                  peer.send(next(peer), words, std::string(100'000 + count * 1000, 'x'));
                peer.sync();
                EXPECT_EQ(peer.messages(words).size(), 200);
              }).succeeded());
}

TEST_P(Messages, ASenderMayReturnAtOnce) {
  for (int trial = 0; trial < (std::getenv("BSP_FULL_TESTS") == nullptr ? 5 : 100); ++trial) {
    EXPECT_TRUE(run(on(2), [](Peer& peer) {
                  if (peer.index() == 0) peer.send(1, words, std::string(50 << 20, 'x'));
                  peer.sync();
                  if (peer.index() == 0) return;
                  EXPECT_TRUE(peer.messages(words).begin()->value == std::string(50 << 20, 'x'));
                }).succeeded());
  }
}

TEST(Channels, ASortedOneKeepsTheOrderOfEqualMessages) {
  EXPECT_TRUE(run({.peers = 3}, [](Peer& peer) {
                constexpr bsp::SortedChannel<int, std::greater<>> ranked{"ranked"};
                for (const int value : {peer.index(), 5}) peer.send(0, ranked, value);
                peer.sync();
                Numbers seen;
                for (const auto& [from, value] : peer.messages(ranked)) seen.push_back(10 * value + from);
                EXPECT_EQ(seen, (peer.index() == 0 ? Numbers{50, 51, 52, 22, 11, 0} : Numbers{}));
              }).succeeded());
}

TEST(Channels, CombinedOnesFoldInOrderAtBothEnds) {
  const auto result = run({.peers = 3}, [](Peer& peer) {
    constexpr bsp::CombinedChannel<std::string, bsp::Sum> joined{"joined"};
    constexpr bsp::KeyedChannel<std::pair<int, std::string>, std::string, bsp::Sum> keyed{"keyed"};
    for (const char* letter : {"a", "b"}) {
      peer.send(0, joined, letter + std::to_string(peer.index()));
      for (int key = 99; key >= 0; --key) peer.send(0, keyed, {key, "k"}, letter + std::to_string(peer.index()));
    }
    peer.sync();
    EXPECT_EQ(peer.messages(joined), peer.index() == 0 ? std::optional<std::string>("a0b0a1b1a2b2") : std::nullopt);
    int key = 100;
    for (const auto& [found, value] : peer.messages(keyed)) {
      EXPECT_EQ(found.first, --key);
      EXPECT_EQ(value, "a0b0a1b1a2b2");
    }
    EXPECT_EQ(key, peer.index() == 0 ? 0 : 100);
    peer.sync();
    EXPECT_EQ(peer.message_count(), 0);
  });
  ASSERT_TRUE(result.succeeded());
  EXPECT_EQ(result.counters.at("bsp.messages.sent"), 3 * 101);
}

TEST(Channels, AMisuseIsNamed) {
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.send(2, numbers, 1);
              }).failed_with("send() on channel \"numbers\" to peer 2, but the peers are 0 to 1"));
  EXPECT_TRUE(run({}, [](Peer& peer) { peer.send(0, numbers, 1); }).failed_with("no sync() to deliver"));
  EXPECT_TRUE(
      run({}, [](Peer& peer) { peer.send(0, words, std::string(1 << 20, 'x')); }).failed_with("no sync() to deliver"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.send(0, bsp::CombinedChannel<int, bsp::Max>{"most"}, 1);
              }).failed_with("no sync() to deliver"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                peer.send(0, numbers, 1);
                peer.send(0, bsp::Channel<float>{"numbers"}, 1);
              }).failed_with("is used both as bsp::Channel<int> and as bsp::Channel<float>"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                if (peer.index() == 1) peer.send(0, numbers, 1);
                peer.sync();
                static_cast<void>(peer.messages(bsp::Channel<float>{"numbers"}));
              }).failed_with("is read as bsp::Channel<float>, but peer 1 sent another type"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                static_cast<void>(peer.owner(1, [](int, int count) { return count; }));
              }).failed_with("a partitioner chose peer 2"));
}

}  // namespace
