// Hashing, equality and order agree on zeros and NaNs, wherever in a key they stand.
#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Peer;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Plain {
  int id = 0;
  float x = 0;
  double y = 0;
  friend bool operator==(const Plain&, const Plain&) = default;
};

struct Listed {
  std::string name;
  std::vector<double> values;
  auto fields() { return std::tie(name, values); }
  friend bool operator==(const Listed&, const Listed&) = default;
};

/// Sends 50 keys that `make` builds around `one`, and again around `other`. They must meet.
template <class Make>
void expect_one_key(Peer& peer, std::string_view name, double one, double other, Make make) {
  using Key = decltype(make(0, one));
  const bsp::KeyedChannel<Key, int, bsp::Sum> channel(name);
  for (int id = 0; id < 50; ++id) {
    for (const Key& key : {make(id, one), make(id, other)}) peer.send(peer.owner(key), channel, key, 1);
  }
  peer.sync();
  const auto entries = peer.messages(channel);
  for (const auto& [key, count] : entries) EXPECT_EQ(count, 2 * peer.count()) << name;
  EXPECT_EQ(peer.all_reduce(entries.size(), bsp::Sum{}), 50) << name;
}

TEST(Keys, BothZerosAreOneKeyAndSoAreAllNans) {
  EXPECT_TRUE(
      run({.peers = 3}, [](Peer& peer) {
        for (const double value : {0.0, nan}) {
          expect_one_key(peer, "pair", value, -value, [](int id, double x) { return std::pair(id, x); });
          expect_one_key(peer, "optional", value, -value,
                         [](int id, double x) { return std::tuple(std::optional(static_cast<float>(x)), id); });
          expect_one_key(peer, "listed", value, -value,
                         [](int id, double x) { return Listed{std::to_string(id), {1, x}}; });
        }
        expect_one_key(peer, "array", 0.0, -0.0, [](int id, double x) { return std::array<double, 2>{x, 0.5 * id}; });
        expect_one_key(peer, "plain", 0.0, -0.0, [](int id, double x) { return Plain{id, static_cast<float>(x), x}; });
      }).succeeded());
}

TEST(Keys, AKeyWithoutANegativeZeroKeepsTheOwnerThatCheckpointsRelyOn) {
  // The integer, and the low half of the double, have the bytes of a float's -0.0.
  const Plain key{std::numeric_limits<int>::min(), 2, std::bit_cast<double>(0x3ff0'0000'8000'0000)};
  EXPECT_EQ(bsp::detail::KeyHash{}(key), bsp::detail::hash_bytes(&key, sizeof key));
}

using Pair = std::pair<double, int>;
constexpr bsp::SortedChannel<Pair> pairs{"pairs"};
constexpr bsp::Output<Pair, bsp::Nothing> ordered{"ordered"};
constexpr std::string_view in_order = "-inf\t5\n-1\t3\n0\t1\n-0\t2\n2\t0\nnan\t0\nnan\t4\n";

struct SortPairs : bsp::App {
  void prepare(bsp::Job& job) override { job.add_output(ordered); }

  void bsp(Peer& peer) override {
    for (const Pair& pair : {Pair{2, 0}, {nan, 4}, {-0.0, 2}, {-1, 3}, {nan, 0}, {0, 1}, {-HUGE_VAL, 5}}) {
      peer.send(0, pairs, pair);
      peer.write(ordered, pair, {});
    }
    peer.sync();
    const auto printed = [](auto&& messages) {
      std::string text;
      for (const auto& [from, pair] : messages) text += fmt::format("{}\t{}\n", pair.first, pair.second);
      return text;
    };
    EXPECT_EQ(printed(peer.messages(pairs)), in_order);
    EXPECT_EQ(printed(peer.stream(pairs)), in_order);
  }
};

TEST(Keys, ANanInsideAKeyComesLastAndLeavesTheRestInOrder) {
  EXPECT_EQ(run<SortPairs>({.peers = 1}).text("ordered"), in_order);
}

}  // namespace
