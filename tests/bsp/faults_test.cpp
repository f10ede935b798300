#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>

#include "io/file.hpp"
#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Peer;

class Faults : public EveryTransport {};
OVER_EVERY_TRANSPORT(Faults);

[[noreturn]] void block_for_ever() {
  while (true) ::pause();
}

/// Of four peers, peer 3 leaves in superstep 2, in the way that the key `how` names.
void leave_early(Peer& peer) {
  constexpr bsp::Channel<std::string> load{"load"};
  const std::string how = peer.config().get("how");
  peer.sync();
  peer.sync();
  if (peer.index() == 3) {
    if (how == "return") return;
    if (how == "exit") std::exit(0);
    if (how == "throw") throw std::runtime_error("out of ideas");
    if (how == "throw a number") throw 5;
    if (how == "sleep") block_for_ever();
    std::raise(std::stoi(how));
  }
  for (int count = 0; count < 5 && how != "sleep"; ++count) peer.send(3, load, std::string(10 << 20, 'x'));
  peer.sync();
}

TEST_P(Faults, APeerThatLeavesEarlyIsNamedAndNotItsVictims) {
  const std::map<std::string, std::string> messages{
      {"return", "peer 3 finished in superstep 2 while other peers wait in sync()"},
      {"exit", "peer 3 exited with status 0 in superstep 2, before its work was done"},
      {"throw", "peer 3 failed in superstep 2: out of ideas"},
      {"throw a number", "peer 3 failed in superstep 2: an exception of type int"},
      {std::to_string(SIGABRT), "peer 3 was killed by SIGABRT"},
      {std::to_string(SIGKILL), "peer 3 was killed by SIGKILL"}};
  for (const auto& [how, message] : messages) {
    const auto result = run<leave_early>(on(4, {{"how", how}, {"bsp.tasks.max.attempts", "2"}}));
    EXPECT_TRUE(result.failed_with(message));
    EXPECT_EQ(result.status, 1);
    EXPECT_EQ(result.failure.peer, 3);
    EXPECT_EQ(result.failure.superstep, 2);
    EXPECT_EQ(result.err.find("restarting") != std::string::npos, std::isdigit(how.front()) != 0)
        << "only a crash is retried";
  }
}

TEST(Fault, AStragglerIsNamedAndATimeoutEndsTheJob) {
  const auto result = run<leave_early>(
      {.peers = 4,
       .config = {{"how", "sleep"}, {"bsp.straggler.notice.seconds", "0.3"}, {"bsp.superstep.timeout.seconds", "3"}}});
  EXPECT_THAT(result.err, HasSubstr("waiting for peer 3 in superstep 2"));
  EXPECT_TRUE(result.failed_with("peer 3 spent over 3 s in superstep 2"));
}

TEST(Fault, AStoppedPeerIsDeclaredFrozen) {
  EXPECT_TRUE(run<leave_early>(
                  {.peers = 4, .config = {{"how", std::to_string(SIGSTOP)}, {"bsp.heartbeat.timeout.seconds", "2"}}})
                  .failed_with("peer 3 froze in superstep 2"));
}

TEST(Fault, ALongComputationIsNotADeath) {
  EXPECT_TRUE(run({.config = {{"bsp.heartbeat.timeout.seconds", "1"}}}, [](Peer& peer) {
                if (peer.index() == 1) ::sleep(5);
                peer.sync();
              }).succeeded());
}

TEST(Fault, StoppingTheWholeJobIsNotADeath) {
  auto job = bsp::testing::start({.config = {{"bsp.heartbeat.timeout.seconds", "1.5"}}}, [](Peer& peer) {
    peer.sync();
    peer.log("process {}", ::getpid());
    while (!std::filesystem::exists("go")) ::usleep(1000);
  });
  const std::array processes{std::stoi(job.wait_for("[peer 0] process ")), std::stoi(job.wait_for("[peer 1] process ")),
                             job.master()};
  for (const pid_t process : processes) ::kill(process, SIGSTOP);
  ::sleep(4);
  for (const pid_t process : processes) ::kill(process, SIGCONT);
  write_file("go", "");
  EXPECT_TRUE(job.finish().succeeded());
}

TEST(Fault, AnInputThatIsCutShortDuringTheJobIsNamed) {
  static constexpr bsp::MatrixInput input{"input"};
  struct Cutter : bsp::App {
    void prepare(bsp::Job& job) override { job.add_input(input, "m.npy"); }
    void bsp(Peer& peer) override {
      const bsp::io::Matrix matrix = peer.matrix(input);
      std::filesystem::resize_file("m.npy", 100);
      peer.log("{}", matrix.values().back());
    }
  };
  bsp::io::write_matrix(directory() / "m.npy", {100, 100}, std::vector<double>(10'000));
  const auto result = run<Cutter>({.peers = 1});
  EXPECT_TRUE(result.failed_with("peer 0 exited with status 2"));
  EXPECT_THAT(result.err, HasSubstr("m.npy: was cut short"));
}

constexpr bsp::LineInput changing{"changing"};

/// Reads an input, changes it in the way that the key `change` names, and writes an output.
struct Meddler : bsp::App {
  static constexpr bsp::LineOutput output{"output"};

  void prepare(bsp::Job& job) override {
    job.add_input(changing, {"in"});
    job.add_output(output, "out.txt");
  }

  void bsp(Peer& peer) override {
    for (std::string line; peer.read_next(changing, line);) peer.write(output, line);
    const std::string change = peer.config().get("change");
    const auto modified = std::filesystem::last_write_time("in/b");
    if (change == "cut") std::filesystem::resize_file("in/b", 2);
    if (change == "remove") std::filesystem::remove("in/b");
    if (change == "add") std::ofstream("in/ab") << "new\n";
    if (change.starts_with("rewrite")) std::fstream("in/b", std::ios::in | std::ios::out) << "new\n";
    if (change == "rewrite and hide it") std::filesystem::last_write_time("in/b", modified);
    if (change.starts_with("replace")) std::filesystem::rename("similar", "in/b");
    if (change == "replace and die") std::raise(SIGKILL);
  }
};

bsp::testing::Result meddle(const std::string& change) {
  std::filesystem::remove_all(directory() / "in");
  std::filesystem::create_directory(directory() / "in");
  for (const char* name : {"in/a", "in/b", "similar"}) std::ofstream(directory() / name) << "old\n";
  return run<Meddler>({.peers = 1, .args = {"--checkpoint-dir", "kept"}, .config = {{"change", change}}});
}

TEST(Fault, AnInputThatChangesDuringTheJobIsNamedAndNothingIsKept) {
  for (const char* change : {"cut", "remove", "rewrite", "rewrite and hide it", "replace", "replace and die"}) {
    EXPECT_TRUE(meddle(change).failed_with("in/b: has changed while the job ran")) << change;
    EXPECT_FALSE(std::filesystem::exists(directory() / "out.txt")) << change;
  }
  EXPECT_TRUE(meddle("add").failed_with("in/ab: has changed while the job ran"));
  EXPECT_TRUE(meddle("none").succeeded());
}

TEST_P(Faults, AMessageOfMoreThan2GiBArrivesIntact) {
  if (std::getenv("BSP_FULL_TESTS") == nullptr) GTEST_SKIP() << "slow: run scripts/test --full";
  EXPECT_TRUE(run(on(2), [](Peer& peer) {
                constexpr bsp::Channel<bsp::Array<char>> huge{"huge"};
                constexpr std::size_t size = (std::size_t{1} << 31) + 1;
                if (peer.index() == 0) {
                  bsp::Buffer<char> letters = peer.allocate<char>(size);
                  for (std::size_t at = 0; at < size; at += 4096) letters[at] = static_cast<char>(at % 127);
                  peer.send(1, huge, letters.freeze());
                }
                peer.sync();
                ASSERT_EQ(peer.messages(huge).size(), peer.index());
                for (const auto& [from, letters] : peer.messages(huge)) {
                  ASSERT_EQ(letters.size(), size);
                  for (std::size_t at = 0; at < size; at += 4096) ASSERT_EQ(letters[at], at % 127);
                }
              }).succeeded());
}

TEST(Fault, ASwallowedErrorStillFailsTheJob) {
  EXPECT_TRUE(run({}, [](Peer& peer) {
                try {
                  peer.index() == 0 ? peer.sync() : peer.all_gather(1).clear();
                } catch (const std::exception&) {
                  peer.log("carrying on");
                }
              }).failed_with("called all_gather()"));
}

TEST(Fault, ACutLinkFailsTheJobAndIsNamed) {
  const auto result = run({.config = {{"bsp.transport.force.tcp", "true"}}}, [](Peer& peer) {
    // The connection that the first sync opens is the only new socket that has no twin on the listening port.
    const auto local_ports = [] {
      std::multimap<std::string, int> ports;
      for (int fd = 0; fd < 256; ++fd) {
        sockaddr address{};
        socklen_t size = sizeof address;
        if (::getsockname(fd, &address, &size) == 0 && address.sa_family == AF_INET)
          ports.emplace(std::string(address.sa_data, 2), fd);
      }
      return ports;
    };
    const auto before = local_ports();
    peer.sync();
    peer.sync();
    for (const auto& [port, fd] : local_ports()) {
      if (peer.index() == 1 && !before.contains(port)) ::shutdown(fd, SHUT_RDWR);
    }
    while (true) peer.sync();
  });
  EXPECT_TRUE(result.failed_with("the link between peer"));
}

TEST(Fault, APeerThatNeverStartsIsNamed) {
  const auto wrapped = [](const std::string& script) {
    return run({.peers = 3,
                .args = {"--wrap", "sh " + write_file("wrap.sh", script + "\nexec \"$@\"").string()},
                .config = {{"bsp.start.timeout.seconds", "3"}}},
               [](Peer&) {});
  };
  EXPECT_TRUE(wrapped("[ $BSP_PEER_INDEX = 1 ] && sleep 1000").failed_with("peer 1 did not start within 3 s"));
  EXPECT_TRUE(wrapped("[ $BSP_PEER_INDEX = 2 ] && exit 9").failed_with("peer 2 exited with status 9 before it joined"));
  EXPECT_TRUE(wrapped("[ $BSP_PEER_INDEX = 2 ] && BSP_PEER_INDEX=0 BSP_JOB_DIRECTORY=.")
                  .failed_with("two processes claim to be peer 0"));
  EXPECT_TRUE(wrapped("\"$@\"; exit 4").failed_with("exited with status 4 after its work was done"));
  EXPECT_TRUE(run({.args = {"--wrap", "no-such-tool"}}, [](Peer&) {}).failed_with("no-such-tool: cannot run"));
}

struct NeverEnds : bsp::App {
  static constexpr bsp::MatrixOutput output{"output"};

  void prepare(bsp::Job& job) override { job.add_output(output, {100, 100}, "out.rows"); }
  void bsp(Peer& peer) override {
    peer.write(output, {{std::size_t(peer.index()), std::size_t(peer.index()) + 1}, {0, 100}},
               std::vector<double>(100));
    peer.sync();
    peer.log("process {}", ::getpid());
    block_for_ever();
  }
};

TEST(Fault, NoSignalToTheMasterLeavesAPeerOrAFile) {
  std::filesystem::create_directory(directory() / "scratch");
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGKILL}) {
    auto job = bsp::testing::start<NeverEnds>({.peers = 3, .args = {"--scratch-dir", "scratch"}});
    std::vector<bsp::io::Descriptor> peers;
    for (int index = 0; index < 3; ++index) {
      const int pid = std::stoi(job.wait_for(fmt::format("[peer {}] process ", index)));
      ASSERT_TRUE(peers.emplace_back(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))));
    }
    ::kill(job.master(), number);
    if (number == SIGINT) ::kill(job.master(), number);
    EXPECT_EQ(job.finish().status, 128 + number);
    for (const auto& peer : peers) {
      pollfd ended{peer.get(), POLLIN, 0};
      EXPECT_EQ(::poll(&ended, 1, 60'000), 1) << "a peer outlived signal " << number;
    }
    EXPECT_THAT(names_in(directory()), ElementsAre("scratch"));
    EXPECT_THAT(names_in(directory() / "scratch"), IsEmpty());
  }
}

TEST(Fault, ASignalDuringFinishLeavesNoFolderAndNoEarlierReport) {
  struct SlowFinish : bsp::App {
    void prepare(bsp::Job& job) override { job.add_output(bsp::LineOutput{"lines"}); }
    void bsp(Peer& /*peer*/) override {}
    void finish(bsp::Job& job) override {
      job.log("finishing");
      block_for_ever();
    }
  };
  write_file("earlier.json", "{}");
  auto job = bsp::testing::start<SlowFinish>({.args = {"--report", "earlier.json"}});
  job.wait_for("finishing");
  ::kill(job.master(), SIGINT);
  EXPECT_EQ(job.finish().status, 128 + SIGINT);
  EXPECT_THAT(names_in(directory()), IsEmpty());
}

TEST(Fault, LinesStayWholeAndLastWordsSurvive) {
  const auto result = run({.peers = 4}, [](Peer& peer) {
    for (int line = 0; line < 10'000; ++line) {
      std::printf("line ");
      std::printf("%d\n", line);
    }
    peer.sync();
    if (peer.index() != 2) block_for_ever();
    std::printf("half a li");
    std::abort();
  });
  EXPECT_TRUE(result.failed_with("peer 2 was killed by SIGABRT"));
  for (int peer = 0; peer < 4; ++peer) {
    const auto lines = result.log(peer);
    ASSERT_GE(lines.size(), 10'000);
    for (int line = 0; line < 10'000; ++line) ASSERT_EQ(lines[line], fmt::format("line {}", line));
  }
  EXPECT_THAT(result.out, HasSubstr("[peer 2] half a li\n"));
}

[[gnu::noinline]] void function_that_crashes(Peer& /*peer*/) { std::raise(SIGSEGV); }

TEST(Fault, ACrashPrintsABacktrace) {
  const auto result = run<function_that_crashes>({.peers = 1});
  EXPECT_EQ(result.failure.peer, 0);
  EXPECT_THAT(result.err, ::testing::AnyOf(HasSubstr("function_that_crashes"), HasSubstr("bsp_test(+0x")));
}

}  // namespace
