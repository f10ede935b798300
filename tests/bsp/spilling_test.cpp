// Whatever exceeds --memory goes to scratch files, and changes no result.
#include <fstream>
#include <random>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Peer;
using bsp::testing::Result;

constexpr bsp::Channel<std::string> spilled_words{"words"};
constexpr bsp::Channel<bsp::Array<std::uint64_t>> spilled_arrays{"arrays"};

class Spilling : public EveryTransport {};
OVER_EVERY_TRANSPORT(Spilling);

/// The scratch files must lie on a disk, since those in /dev/shm or another tmpfs would count as memory.
bsp::testing::JobOptions within(const std::string& memory, int peers) {
  return {.peers = peers, .config = {{"bsp.peer.memory", memory}, {"bsp.scratch.dir", "/var/tmp"}}};
}

/// RssAnon and RssShmem, which are what --memory bounds.
std::int64_t private_bytes() {
  std::ifstream status("/proc/self/status");
  std::int64_t total = 0;
  for (std::string word; status >> word;) {
    if (std::int64_t kibibytes = 0; (word == "RssAnon:" || word == "RssShmem:") && status >> kibibytes)
      total += kibibytes << 10;
  }
  return total;
}

/// The sanitizers keep freed memory for a while, so under them there is no bound to check.
void expect_at_most([[maybe_unused]] std::int64_t bytes, [[maybe_unused]] std::int64_t mebibytes) {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  EXPECT_LT(bytes, mebibytes << 20);
#endif
}

void expect_spilled_within(const Result& result, std::int64_t mebibytes) {
  ASSERT_TRUE(result.succeeded());
  EXPECT_GT(result.counters.at("bsp.bytes.spilled"), mebibytes << 20);
  expect_at_most(result.counters.at("bsp.memory.peak"), mebibytes);
}

/// A text of about `size` letters that is the same in every process.
std::string text_for(std::uint64_t number, std::size_t size) { return fmt::format("{:x<{}}", number, size); }

TEST_P(Spilling, AnInboxPastTheBudget) {
  const auto options = on(3, within("32M", 3).config);
  expect_spilled_within(run(options,
                            [](Peer& peer) {
                              constexpr std::size_t rounds = 32;
                              for (std::uint64_t round = 0; round < rounds; ++round) {
                                peer.send(0, spilled_arrays, std::vector<std::uint64_t>(100'000, round));
                                peer.send(0, spilled_words, std::string(250'000, 'x'));
                              }
                              peer.sync();
                              std::size_t seen = 0;
                              for (const auto& [from, array] : peer.messages(spilled_arrays))
                                EXPECT_EQ(std::count(array.begin(), array.end(), seen++ % rounds), 100'000);
                              EXPECT_EQ(seen, peer.index() == 0 ? rounds * peer.count() : 0);
                              expect_at_most(private_bytes(), 32);
                            }),
                        32);
}

TEST_P(Spilling, NothingThatFitsEvenIfASenderKeepsWhatItSentToItself) {
  const auto result = run(on(2, {{"bsp.peer.memory", "32M"}}), [](Peer& peer) {
    const bsp::Array<std::uint64_t> kept = std::vector<std::uint64_t>(1 << 17, 7);
    for (int superstep = 0; superstep < 40; ++superstep) {
      peer.send(next(peer), spilled_words, std::string(1 << 20, 'x'));
      peer.send(peer.index(), spilled_arrays, kept);
      peer.sync();
      EXPECT_EQ(peer.messages(spilled_arrays).begin()->value.data(), kept.data());
    }
  });
  ASSERT_TRUE(result.succeeded());
  EXPECT_EQ(result.counters.at("bsp.bytes.spilled"), 0);
}

TEST_P(Spilling, TheLanesOfManyChannels) {
  const auto options = on(6, within("16M", 6).config);
  // With rings, a peer also maps those of the six other processes, which belong to their budgets.
  const int rings_of_others = GetParam().starts_with("shm") ? 6 : 0;
  expect_spilled_within(
      run(options,
          [](Peer& peer) {
            constexpr int per_lane = 300;
            std::vector<std::string> names(32);
            std::vector<bsp::Channel<std::pair<std::string, bsp::Array<int>>>> channels;
            channels.reserve(names.size());
            for (std::string& name : names) channels.emplace_back(name = std::to_string(channels.size()));
            // One message has an array that is large enough to travel beside the bytes that its lane has spilled.
            const auto length_of = [](int number) { return number == 20 ? 2000 : 1; };
            for (int number = 0; number < per_lane; ++number) {
              for (const auto& channel : channels) {
                for (int to = 0; to < peer.count(); ++to)
                  peer.send(to, channel, {text_for(number, 900), std::vector<int>(length_of(number), to)});
              }
            }
            expect_at_most(private_bytes(), 16);
            peer.sync();
            for (const auto& channel : channels) {
              int seen = 0;
              for (const auto& [from, message] : peer.messages(channel)) {
                const int number = seen % per_lane;
                ASSERT_EQ(std::pair(from, message.first), std::pair(seen++ / per_lane, text_for(number, 900)));
                ASSERT_EQ(std::ranges::count(message.second, peer.index()), length_of(number));
              }
              EXPECT_EQ(seen, per_lane * peer.count());
            }
          }),
      16 + rings_of_others);
}

struct Falling {
  bool operator()(const auto& left, const auto& right) const { return left.first > right.first; }
};

/// The value of each message is its number at its sender, and its key follows from that.
template <class Less>
void stream_sorted(Peer& peer) {
  constexpr bsp::SortedChannel<std::pair<std::int64_t, std::string>, Less> records{"records"};
  constexpr std::int64_t count = 60'000;
  const auto key_of = [](std::int64_t number) { return number * 7919 % 1001 - 500; };
  for (std::int64_t number = 0; number < count; ++number)
    peer.send(0, records, {key_of(number), text_for(number, 300)});
  peer.sync();
  std::vector<std::tuple<std::int64_t, int, std::int64_t>> expected;
  for (int from = 0; from < peer.count() && peer.index() == 0; ++from) {
    for (std::int64_t number = 0; number < count; ++number)
      expected.emplace_back(std::same_as<Less, Falling> ? -key_of(number) : key_of(number), from, number);
  }
  std::ranges::sort(expected);
  auto stream = peer.stream(records);
  EXPECT_THAT([&] { return peer.messages(records); }, refuses<bsp::MisuseError>("stream() has taken its messages"));
  peer.sync();
  std::size_t seen = 0;
  for (const auto& [from, record] : stream) {
    const auto [rank, sender, number] = expected.at(seen++);
    ASSERT_EQ(std::pair(from, record), std::pair(sender, std::pair(key_of(number), text_for(number, 300))));
  }
  EXPECT_EQ(seen, expected.size());
  EXPECT_THROW(static_cast<void>(stream.begin()), bsp::MisuseError);
}

TEST(Streams, ASortedChannelIsStableWithinAnyBudget) {
  expect_spilled_within(run<stream_sorted<bsp::ByKey>>(within("32M", 2)), 32);
  expect_spilled_within(run<stream_sorted<Falling>>(within("32M", 2)), 32);
  const Result roomy = run<stream_sorted<bsp::ByKey>>(within("1G", 2));
  ASSERT_TRUE(roomy.succeeded());
  EXPECT_EQ(roomy.counters.at("bsp.bytes.spilled"), 0);
}

struct Join {
  std::string operator()(std::string left, const std::string& right) const { return std::move(left += right); }
};

/// Sums of doubles show any change in how the values are grouped, and joined strings any change in their order. Each
/// peer logs a hash of all that it receives, in order.
template <bool streams>
void fold_by_key(Peer& peer) {
  constexpr bsp::KeyedChannel<std::string, double, bsp::Sum> sums{"sums"};
  constexpr bsp::KeyedChannel<int, std::string, Join> lists{"lists"};
  std::mt19937_64 random(peer.index());
  for (int superstep = 0; superstep < 2; ++superstep) {
    for (int number = 0; number < 40'000; ++number) {
      const std::string key = text_for(random() % 30'000, 400);
      peer.send(peer.owner(key), sums, key, 1.0 / static_cast<double>(1 + random() % 1000));
      peer.send(number % 2, lists, static_cast<int>(random() % 300), text_for(number, 300));
    }
    peer.sync();
    std::size_t hash = peer.message_count();
    const auto take = [&](auto&& entries) {
      for (const auto& [key, total] : entries)
        hash = std::hash<std::string>{}(fmt::format("{} {} {}", hash, key, total));
    };
    streams ? take(peer.stream(sums)) : take(peer.messages(sums));
    streams ? take(peer.stream(lists)) : take(peer.messages(lists));
    peer.log("{}", hash);
  }
}

TEST(Streams, AKeyedChannelGivesTheSameBitsInTheSameOrderWithinAnyBudget) {
  const Result in_memory = run<fold_by_key<false>>(within("2G", 2));
  ASSERT_TRUE(in_memory.succeeded());
  ASSERT_EQ(in_memory.counters.at("bsp.bytes.spilled"), 0);
  const Result tight = run<fold_by_key<true>>(within("20M", 2));
  expect_spilled_within(tight, 20);
  const Result roomy = run<fold_by_key<true>>(within("2G", 2));
  for (const Result* result : {&tight, &roomy}) {
    EXPECT_EQ(result->log(0), in_memory.log(0));
    EXPECT_EQ(result->log(1), in_memory.log(1));
  }
}

constexpr bsp::Input<int, std::string> pages{"pages"};
constexpr int page_count = 80'000;

struct Partition : bsp::App {
  void prepare(bsp::Job& job) override { job.add_input(pages); }

  void bsp(Peer& peer) override {
    peer.partition(pages, [](int key, int count) { return key % count; });
    int expected = peer.index();
    int key = 0;
    for (std::string text; peer.read_next(pages, key, text); expected += peer.count())
      ASSERT_EQ(std::pair(key, text), std::pair(expected, text_for(expected, 800)));
    EXPECT_EQ(expected / peer.count(), page_count / peer.count());
  }
};

TEST(Streams, PartitionKeepsTheOrderOfTheFileWithinAnyBudget) {
  std::string lines;
  for (int number = 0; number < page_count; ++number) lines += fmt::format("{}\t{}\n", number, text_for(number, 800));
  auto options = within("16M", 2);
  options.config["bsp.input.dir"] = bsp::testing::write_file("pages.txt", lines);
  expect_spilled_within(run<Partition>(options), 16);
}

}  // namespace
