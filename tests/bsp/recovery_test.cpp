#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Peer;
using bsp::testing::Kill;
using bsp::testing::Result;
namespace fs = std::filesystem;

class Recovery : public EveryTransport {};
OVER_EVERY_TRANSPORT(Recovery);

int attempt() { return std::stoi(std::getenv("BSP_ATTEMPT")); }

/// State that has no codec.
struct Checksum {
  void save(bsp::Writer& out) const { out.write(*value); }
  void restore(bsp::Reader& in) const { in.read(*value); }

  std::unique_ptr<std::int64_t> value = std::make_unique<std::int64_t>(1);
};

/// Uses all that a checkpoint must hold. At the round that $HALT names, it waits to be killed.
struct Everything : bsp::App {
  static constexpr int rounds = 6;
  static constexpr bsp::LineInput numbers{"numbers"};
  static constexpr bsp::Channel<bsp::Array<std::int64_t>> ring{"ring"};
  static constexpr bsp::LineOutput lines{"lines"};
  static constexpr bsp::MatrixOutput table{"table"};
  static constexpr bsp::Value<std::int64_t> sums{"sums"};

  void prepare(bsp::Job& job) override {
    job.add_input(numbers, {"numbers.txt"});
    job.add_output(lines, "lines.txt");
    job.add_output(table, {rounds, static_cast<std::size_t>(job.peer_count())}, "table.csv");
  }

  void bsp(Peer& peer) override {
    std::int64_t& seen = peer.counter("seen");
    std::string line;
    peer.read_next(numbers, line);
    peer.write(lines, "before the loop: " + line);
    peer.report(sums, ++seen);
    std::vector<std::int64_t> history;
    Checksum sum;
    for (const int round : peer.rounds(rounds, history, sum)) {
      if (const char* halt = std::getenv("HALT"); halt != nullptr && round == std::stoi(halt)) {
        peer.log("halted");
        ::pause();
      }
      for (const auto& [from, values] : peer.messages(ring)) *sum.value += values[0] * std::ssize(values);
      peer.read_next(numbers, line);
      history.push_back(*sum.value += std::stoi(line) * peer.superstep());
      seen += *sum.value % 7;
      peer.write(lines, fmt::format("{} {} {}", round, history.size(), *sum.value));
      peer.write(table, {{std::size_t(round), std::size_t(round) + 1}, peer.split(peer.count())},
                 std::vector<double>(1, double(*sum.value)));
      peer.report(sums, *sum.value);
      peer.sync();
      peer.send(next(peer), ring, std::vector<std::int64_t>(round % 2 == 0 ? 1 : 50'000, *sum.value % 100));
      peer.sync();
    }
  }

  void finish(bsp::Job& job) override {
    for (const auto& [from, value] : job.reports(sums)) fmt::print("{}:{} ", from, value);
  }
};

std::string outcome(Result result) {
  EXPECT_TRUE(result.succeeded());
  std::string all = result.out + result.text("lines") + result.text("table");
  for (const char* name : {"seen", "bsp.supersteps", "bsp.messages.sent", "bsp.bytes.received", "bsp.records.read",
                           "bsp.records.written"}) {
    all += fmt::format("{}={} ", name, result.counters[name]);
  }
  return all;
}

void write_numbers(int first = 100) {
  std::string text;
  for (int number = first; number < first + 60; ++number) text += fmt::format("{}\n", number);
  write_file("numbers.txt", text);
}

TEST_P(Recovery, AKilledPeerChangesNothing) {
  write_numbers();
  JobOptions options = on(3);
  const std::string undisturbed = outcome(run<Everything>(options));
  const std::vector<std::tuple<Kill, const char*, const char*>> cases{
      {{.peer = 0, .superstep = 0}, "1", "from the start"},
      {{.peer = 1, .superstep = 5}, "1", "from the checkpoint of round 2"},
      {{.peer = 2, .round = 5}, "2", "from the checkpoint of round 4"},
      {{.peer = 2, .superstep = 12}, "1", "from the checkpoint of round 5"},
      {{.peer = 1, .round = 4}, "1h", "from the start"}};
  for (const auto& [kill, interval, start] : cases) {
    options.kill = kill;
    options.config["bsp.checkpoint.interval"] = interval;
    const Result result = run<Everything>(options);
    EXPECT_EQ(outcome(result), undisturbed);
    EXPECT_THAT(result.err, HasSubstr(fmt::format("peer {} was killed by SIGKILL", kill.peer)));
    EXPECT_THAT(result.err, HasSubstr(std::string("restarting ") + start));
  }
}

TEST(Restart, ForgottenStateShowsInATest) {
  const auto count = [](Peer& peer) {
    int forgotten = 0;
    for ([[maybe_unused]] const int round : peer.rounds(5)) ++forgotten;
    peer.counter("total") = forgotten;
  };
  EXPECT_EQ(run({.peers = 1}, count).counters["total"], 5);
  EXPECT_EQ(run({.peers = 1, .kill = Kill{.round = 3}}, count).counters["total"], 2);
}

TEST(Restart, CheckpointsCanComeByTime) {
  auto result = run({.config = {{"bsp.checkpoint.interval", "1ms"}}}, [](Peer& peer) {
    for ([[maybe_unused]] const int round : peer.rounds(4)) ::usleep(2000);
  });
  EXPECT_EQ(result.counters["bsp.checkpoints"], 3);
}

TEST(Restart, TwoDeathsTakeOneRestartAndAttemptsAreCapped) {
  const auto crash = [](Peer& peer) {
    peer.sync();
    if (peer.index() != 0 && attempt() < peer.config().get<int>("crashes")) std::raise(SIGKILL);
    peer.sync();
  };
  EXPECT_EQ(run({.peers = 3, .args = {"-Dbsp.tasks.max.attempts=3", "-Dcrashes=1"}}, crash).counters["bsp.attempts"],
            2);
  EXPECT_EQ(run({.peers = 3, .args = {"-Dbsp.tasks.max.attempts=3", "-Dcrashes=2"}}, crash).counters["bsp.attempts"],
            3);
  EXPECT_TRUE(run({.args = {"-Dbsp.tasks.max.attempts=3", "-Dcrashes=3"}}, crash)
                  .failed_with("in superstep 1, in the last of 3 attempts"));
}

TEST(Restart, AFrozenPeerIsReplaced) {
  auto result =
      run({.config = {{"bsp.heartbeat.timeout.seconds", "2"}, {"bsp.tasks.max.attempts", "2"}}}, [](Peer& peer) {
        if (peer.index() == 1 && attempt() == 0) std::raise(SIGSTOP);
        peer.sync();
      });
  EXPECT_TRUE(result.succeeded());
  EXPECT_THAT(result.err, HasSubstr("peer 1 froze in superstep 0"));
}

TEST(Restart, MisusesOfTheLoopAreNamed) {
  EXPECT_TRUE(run({}, [](Peer& peer) {
                for (const int round : peer.rounds(2)) peer.send(0, bsp::Channel<int>{"late"}, round);
              }).failed_with("and then began a round, with no sync()"));
  EXPECT_TRUE(run({}, [](Peer& peer) {
                for (int loop = 0; loop < 2; ++loop) peer.rounds(2).begin();
              }).failed_with("at most one rounds() loop"));
  EXPECT_TRUE(run({.config = {{"bsp.checkpoint.interval", "1"}}}, [](Peer& peer) {
                for ([[maybe_unused]] const int round : peer.rounds(2 + peer.index())) {
                }
              }).failed_with("peer 0 finished in superstep 0 while other peers wait in rounds() at round 2"));
  EXPECT_TRUE(run({.kill = Kill{.round = 1}}, [](Peer& peer) {
                if (attempt() != 0) return;
                for ([[maybe_unused]] const int round : peer.rounds(2)) {
                }
              }).failed_with("the code before the loop must be repeatable"));
}

class Resume : public ::testing::Test {
 protected:
  void SetUp() override {
    write_numbers();
    undisturbed = outcome(run<Everything>({.peers = 3}));
    fs::remove(directory() / "lines.txt");
  }

  static JobOptions options(bool resume, int peers = 3) {
    JobOptions all{.peers = peers, .args = {"--checkpoint-dir", "kept"}, .config = {{"bsp.checkpoint.interval", "1"}}};
    if (resume) all.args.emplace_back("--resume");
    return all;
  }

  static bsp::testing::RunningJob halted_at_round_4() {
    JobOptions first = options(false);
    first.environment["HALT"] = "4";
    auto job = bsp::testing::start<Everything>(first);
    job.wait_for("halted");
    return job;
  }

  static void stop_at_round_4(int signal = SIGKILL) {
    auto job = halted_at_round_4();
    ::kill(job.master(), signal);
    EXPECT_EQ(job.finish().status, 128 + signal);
  }

  static fs::path kept_file(const std::string& start, const std::string& end = "") {
    for (const std::string& name : names_in(store())) {
      if (name.starts_with(start) && name.ends_with(end)) return store() / name;
    }
    throw std::runtime_error("there is no " + start);
  }

  static fs::path store() { return directory() / "kept/bsp-checkpoint"; }

  std::string undisturbed;
};

TEST_F(Resume, WorkOutlivesTheMaster) {
  for (const int signal : {SIGKILL, SIGTERM}) {
    stop_at_round_4(signal);
    EXPECT_EQ(fs::status(store()).permissions(), fs::perms::owner_all);
    EXPECT_TRUE(run<Everything>(options(false)).failed_with("carry on with --resume"));
    const Result result = run<Everything>(options(true));
    EXPECT_THAT(result.err, HasSubstr("resuming from the checkpoint of round 4"));
    EXPECT_EQ(outcome(result), undisturbed);
    EXPECT_THAT(names_in(directory() / "kept"), IsEmpty());
  }
  EXPECT_THAT(run<Everything>(options(true)).err, HasSubstr("nothing to resume"));
}

TEST_F(Resume, ATornCheckpointGivesWayToTheLastWholeOne) {
  const auto alter = [](const fs::path& path) { std::fstream(path).seekp(70).put('\x7f'); };
  const std::vector<std::pair<std::function<void()>, std::string>> damages{
      {[] { fs::resize_file(kept_file("round-4", "peer-1"), 130); }, "checkpoint of round 3"},
      {[&] { alter(kept_file("round-4", "peer-2")); }, "checkpoint of round 3"},
      {[] { fs::remove(kept_file("round-4", "peer-0")); }, "checkpoint of round 3"},
      {[&] { alter(kept_file("round-4.manifest")); }, "checkpoint of round 3"},
      {[] { fs::resize_file(kept_file("journal"), fs::file_size(kept_file("journal")) - 1); }, "checkpoint of round 3"},
      {[&] { alter(kept_file("journal")); }, "from the start"},
      {[&] { alter(kept_file("job")); }, "from the beginning"}};
  for (const auto& [damage, start] : damages) {
    stop_at_round_4();
    damage();
    const Result result = run<Everything>(options(true));
    EXPECT_THAT(result.err, HasSubstr(start));
    EXPECT_EQ(outcome(result), undisturbed);
  }
}

TEST_F(Resume, AnotherJobIsRefusedWithTheDifference) {
  {
    auto job = halted_at_round_4();
    EXPECT_TRUE(run<Everything>(options(true)).failed_with("another job is using it"));
    ::kill(job.master(), SIGTERM);
    job.finish();
  }
  EXPECT_TRUE(run<Everything>(options(true, 2)).failed_with("the number of peers was 3, and is 2"));
  write_numbers(101);
  const Result refused = run<Everything>(options(true));
  EXPECT_TRUE(refused.failed_with("the checksum of input \"numbers\" was"));
  EXPECT_EQ(refused.status, 2);
  write_numbers();
  EXPECT_EQ(outcome(run<Everything>(options(true))), undisturbed);
}

/// Writes its output in the round that `write.in` names.
struct PartsInTheLoop : bsp::App {
  static constexpr bsp::MatrixOutput table{"table"};

  void prepare(bsp::Job& job) override { job.add_output(table, {1, 1}, "parts", bsp::Written::in_parts); }

  void bsp(Peer& peer) override {
    for (const int round : peer.rounds(3)) {
      peer.log("round {}", round);
      if (round == peer.config().get<int>("write.in")) peer.write(table, {{0, 1}, {0, 1}}, std::vector{1.0});
    }
  }
};

TEST(Rounds, PartsThatACheckpointWouldLoseAreRefusedWithoutWaitingForOne) {
  JobOptions options{.peers = 1, .args = {"--checkpoint-dir", "kept"}, .config = {{"write.in", "0"}}};
  const Result early = run<PartsInTheLoop>(options);
  EXPECT_TRUE(early.failed_with("only after the rounds() loop"));
  EXPECT_THAT(early.log(0), ::testing::Not(::testing::Contains("round 1")));
  options.config["write.in"] = "2";
  EXPECT_TRUE(run<PartsInTheLoop>(options).succeeded());
}

/// The first attempt writes ones to rows 0 to 5, in parts of two rows. The second writes twos to rows 3 to 7.
struct PartsOfTwoAttempts : bsp::App {
  static constexpr bsp::MatrixOutput table{"table"};

  void prepare(bsp::Job& job) override { job.add_output(table, {8, 1}, "parts", bsp::Written::in_parts); }

  void bsp(Peer& peer) override {
    if (attempt() != 0) return peer.write(table, {{3, 8}, {0, 1}}, std::vector(5, 2.0));
    peer.write(table, {{0, 6}, {0, 1}}, std::vector(6, 1.0));
    // The master moves each part out of the attempt's folder when it hears of it.
    const auto is_last_part = [](const fs::path& path) {
      return path.filename() == "part-00000-0-2.rows" && path.parent_path().filename() != "0";
    };
    while (std::ranges::none_of(fs::recursive_directory_iterator("."), is_last_part)) std::this_thread::yield();
    std::raise(SIGKILL);
  }
};

TEST(Rounds, ALaterAttemptOverrulesThePartsThatAnEarlierOneHasLeft) {
  const Result result = run<PartsOfTwoAttempts>(
      {.peers = 1, .config = {{"bsp.output.commit.size", "16"}, {"bsp.tasks.max.attempts", "2"}}});
  ASSERT_TRUE(result.succeeded());
  const bsp::io::Matrix table = bsp::io::read_matrix(bsp::testing::directory() / "parts");
  EXPECT_THAT(table.values(), ::testing::ElementsAre(1, 1, 1, 2, 2, 2, 2, 2));
}

}  // namespace
