#include <cmath>
#include <csignal>
#include <thread>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Job;
using bsp::Peer;

constexpr bsp::MatrixOutput grid{"grid"};

/// Each peer writes its own columns, but for those that the keys `skip` and `repeat` name.
struct Columns : bsp::App {
  static constexpr bsp::Shape shape{300, 1000};

  void prepare(Job& job) override { job.add_output(grid, shape, "grid.rows"); }
  void bsp(Peer& peer) override {
    const bsp::Block block{{0, shape.rows}, peer.split(shape.cols)};
    const bsp::Array values = std::vector<double>(block.size(), peer.index());
    if (peer.config().find<int>("skip") != peer.index()) peer.write(grid, block, values);
    if (peer.config().find<int>("repeat") == peer.index()) peer.write(grid, block, values);
  }
  void finish(Job& job) override {
    const std::span<const double> values = job.read(grid).values();
    EXPECT_EQ(values.back(), job.peer_count() - 1);
    if (job.config().get<bool>("veto", false)) throw std::runtime_error("not good enough");
  }
};

class Outputs : public EveryTransport {};
OVER_EVERY_TRANSPORT(Outputs);

TEST_P(Outputs, IndexedWritesLandInPlace) {
  const auto matrix = run<Columns>(on(2)).matrix("grid");
  for (const std::size_t row : {0, 131, 299}) {
    EXPECT_EQ(matrix.row(row)[499], 0);
    EXPECT_EQ(matrix.row(row)[500], 1);
  }
}

TEST(Output, IsPublishedOnlyIfCoveredOnceAndNotVetoed) {
  write_file("grid.rows", "an earlier result");
  EXPECT_TRUE(
      run<Columns>({.config = {{"skip", "1"}}}).failed_with("never written: rows 0 to 299, columns 500 to 999"));
  EXPECT_TRUE(run<Columns>({.config = {{"repeat", "1"}}})
                  .failed_with("written twice: rows 0 to 299, columns 500 to 999, the second time by peer 1"));
  EXPECT_TRUE(run<Columns>({.config = {{"veto", "true"}}}).failed_with("not good enough"));
  struct Outside : Columns {
    void bsp(Peer& peer) override { peer.write(grid, {{300, 301}, {0, 1}}, std::vector{1.0}); }
  };
  EXPECT_TRUE(run<Outside>().failed_with("output \"grid\": row 300, column 0 lie outside its 300 x 1000 entries"));
  EXPECT_EQ(read_file(directory() / "grid.rows"), "an earlier result");
  EXPECT_THAT(names_in(directory()), ElementsAre("grid.rows"));
}

TEST(Output, MayBePublishedWhileThePeersExit) {
  /// Its peers cannot exit until the output is there, as if they had a slow device to shut down.
  struct Lingering : Columns {
    void prepare(Job& job) override {
      Columns::prepare(job);
      job.finish_while_peers_exit();
    }
    void cleanup(Peer& peer) override {
      static const bool crashes = peer.config().get<bool>("crash", false);
      std::atexit([] {
        while (!std::filesystem::exists("grid.rows")) std::this_thread::yield();
        if (crashes) std::raise(SIGKILL);
      });
    }
  };
  EXPECT_TRUE(run<Lingering>().succeeded());
  std::filesystem::remove(directory() / "grid.rows");
  EXPECT_TRUE(run<Lingering>({.config = {{"veto", "true"}}}).failed_with("not good enough"));
  EXPECT_THAT(names_in(directory()), IsEmpty());
  const auto crashed = run<Lingering>({.config = {{"crash", "true"}, {"bsp.tasks.max.attempts", "3"}}});
  EXPECT_TRUE(crashed.failed_with("after its work was done"));
  EXPECT_THAT(crashed.err, HasSubstr("was published before the failure"));
  EXPECT_THAT(crashed.err, ::testing::Not(HasSubstr("restarting")));
}

TEST(Output, SeveralArePublishedTogetherOrNotAtAll) {
  struct Two : bsp::App {
    void prepare(Job& job) override {
      job.add_output(bsp::LineOutput{"first"}, "first.txt");
      job.add_output(bsp::LineOutput{"second"}, job.config().get("second"));
    }
    void bsp(Peer& /*peer*/) override { std::filesystem::remove("folder"); }
  };
  write_file("first.txt", "earlier");
  std::filesystem::create_directory_symlink(".", directory() / "link");
  EXPECT_TRUE(run<Two>({.config = {{"second", "link/first.txt"}}}).failed_with("is given for two outputs"));
  std::filesystem::create_directory(directory() / "folder");
  EXPECT_TRUE(run<Two>({.peers = 1, .config = {{"second", "folder/second.txt"}}})
                  .failed_with("cannot write folder/second.txt"));
  EXPECT_EQ(read_file(directory() / "first.txt"), "earlier");
  EXPECT_THAT(names_in(directory()), ElementsAre("first.txt", "link"));
}

struct Version {
  int major = 0;
  std::string tag;

  auto fields() { return std::tie(major, tag); }
  friend auto operator<=>(const Version&, const Version&) = default;
};

struct Point {
  char kind;
  double x;
};

TEST(Output, SortsAnyKeysAndKeepsTheOrderOfEqualOnes) {
  static constexpr bsp::Output<Version, int> versions{"versions"};
  static constexpr bsp::Output<double, bsp::Nothing> reals{"reals"};
  struct Keys : bsp::App {
    void prepare(Job& job) override {
      job.add_output(versions);
      job.add_output(reals);
    }
    void bsp(Peer& peer) override {
      peer.write(versions, {10, "a"}, 10 * peer.index());
      peer.write(versions, {-2, peer.index() == 0 ? "z" : "b"}, 7);
      peer.write(versions, {10, "a"}, 10 * peer.index() + 1);
      for (const double key : {std::nan(""), 0.1 + peer.index(), -HUGE_VAL}) peer.write(reals, key, {});
    }
  };
  const auto result = run<Keys>();
  EXPECT_EQ(result.text("versions"), "-2\tb\t7\n-2\tz\t7\n10\ta\t0\n10\ta\t1\n10\ta\t10\n10\ta\t11\n");
  EXPECT_EQ(result.text("reals"), "-inf\n-inf\n0.1\n1.1\nnan\nnan\n");
}

TEST_P(Outputs, SortedRunsSpillPastTheMemoryBudget) {
  static constexpr bsp::Output<std::size_t, std::string> big{"big"};
  static constexpr std::size_t count = 40'009;
  struct Scatter : bsp::App {
    void prepare(Job& job) override { job.add_output(big, "big.txt"); }
    void bsp(Peer& peer) override {
      const bsp::Range mine = peer.split(count);
      for (std::size_t index = mine.begin; index < mine.end; ++index)
        peer.write(big, index * 7919 % count, std::string(600, 'v'));
    }
  };
  std::string expected;
  for (std::size_t key = 0; key < count; ++key) expected += fmt::format("{}\t{}\n", key, std::string(600, 'v'));
  const auto tight = run<Scatter>(on(3, {{"bsp.peer.memory", "16M"}}));
  EXPECT_TRUE(tight.text("big") == expected);
  EXPECT_GT(tight.counters.at("bsp.bytes.spilled"), 16 << 20);
  const auto roomy = run<Scatter>(on(3, {{"bsp.peer.memory", "1G"}}));
  EXPECT_TRUE(roomy.text("big") == expected);
  EXPECT_EQ(roomy.counters.at("bsp.bytes.spilled"), 0);
}

TEST(Output, StructsGoThroughARowsFileToAnotherJob) {
  static constexpr bsp::Output<Version, Point> out{"out"};
  static constexpr bsp::Input<Version, Point> in{"in"};
  struct Write : bsp::App {
    void prepare(Job& job) override { job.add_output(out, job.config().get("to", "")); }
    void bsp(Peer& peer) override {
      for (int major = 0; major < 500; ++major) peer.write(out, {major, "tab\there"}, {'p', major / 2.0});
    }
  };
  struct Read : bsp::App {
    void prepare(Job& job) override { job.add_input(in); }
    void bsp(Peer& peer) override {
      Version version;
      for (Point point{}; peer.read_next(in, version, point);) {
        if (version.tag == "tab\there" && point.kind == 'p' && point.x == version.major / 2.0) ++peer.counter("right");
      }
    }
  };
  const auto path = run<Write>().outputs.at("out");
  EXPECT_EQ(path.filename(), "out.rows");
  for (const int peers : awkward_peer_counts) {
    EXPECT_EQ(run<Read>({.peers = peers, .config = {{"bsp.input.dir", path}}}).counters.at("right"), 1000);
  }
  EXPECT_TRUE(run<Write>({.config = {{"to", "out.txt"}}}).failed_with("have no text form; write a .rows file"));
}

TEST(Output, TextThatWouldNotReadBackIsRefused) {
  static constexpr bsp::Output<std::string, int> out{"out"};
  struct Tabbed : bsp::App {
    void prepare(Job& job) override { job.add_output(out); }
    void bsp(Peer& peer) override { peer.write(out, "a\tb", 1); }
  };
  EXPECT_TRUE(run<Tabbed>().failed_with(R"("a\tb" holds a tab or a line end)"));
  EXPECT_THAT(names_in(directory()), IsEmpty());
}

}  // namespace
