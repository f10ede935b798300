#include <sched.h>

#include <fstream>

#include "bsp/os/resources.hpp"
#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::Job;
using bsp::Peer;

constexpr bsp::Value<std::string> plan{"plan"};
constexpr bsp::Value<std::string> steps{"steps"};

struct Steps : bsp::App {
  void options(bsp::Options& options) override {
    options.add("word,w", word, "").key("test.word");
    options.add("sizes", sizes, "");
    options.add("loud", loud, "");
  }
  void prepare(Job& job) override {
    set_in_prepare = true;
    job.set_default_peer_count(3);
    job.share(plan, std::string(3 << 20, 'p'));
    job.config().set("test.late", "${literal}");
  }
  void setup(Peer& peer) override {
    EXPECT_FALSE(set_in_prepare);
    EXPECT_EQ(peer.shared(plan).size(), 3 << 20);
    EXPECT_EQ(peer.config().get("test.late"), "${literal}");
    peer.report(steps, fmt::format("setup {} {} {}", word, sizes.size(), loud));
  }
  void bsp(Peer& peer) override { peer.counter("apples") += peer.index() + 1; }
  void cleanup(Peer& peer) override {
    peer.sync();
    peer.report(steps, "cleanup");
  }
  void finish(Job& job) override {
    EXPECT_TRUE(set_in_prepare);
    for (const auto& [from, step] : job.reports(steps)) fmt::print("{}:{};", from, step);
    fmt::print("{} {}", job.counter("apples"), job.counter("pears"));
  }

  std::string word = "plain";
  std::vector<int> sizes{1};
  bool loud = false;
  bool set_in_prepare = false;
};

TEST(Lifecycle, StepsRunInOrderAndPassValuesExplicitly) {
  EXPECT_EQ(run<Steps>({.args = {"-w", "a $b \"c\"", "--sizes", "4", "--sizes=5", "--loud"}}).out,
            "0:setup a $b \"c\" 2 true;0:cleanup;1:setup a $b \"c\" 2 true;1:cleanup;3 0");
}

TEST(Lifecycle, AnOptionTakesItsKeyAndAFlagBeatsIt) {
  EXPECT_THAT(run<Steps>({.config = {{"test.word", "keyed"}}}).out, HasSubstr("setup keyed 1 false"));
  EXPECT_THAT(run<Steps>({.args = {"--word", "flagged"}, .config = {{"test.word", "keyed"}}}).out,
              HasSubstr("setup flagged"));
}

TEST(Lifecycle, TheAppChoosesThePeersUnlessTheUserDoes) {
  EXPECT_EQ(run<Steps>({.peers = 0}).counters.at("apples"), 1 + 2 + 3);
  EXPECT_EQ(run<Steps>({.peers = 0, .config = {{"bsp.peers.num", "4"}}}).counters.at("apples"), 1 + 2 + 3 + 4);
}

TEST(Lifecycle, PeersKnowWhoAndWhereTheyAre) {
  EXPECT_TRUE(run({.peers = 3}, [](Peer& peer) {
                EXPECT_EQ(peer.name(), fmt::format("{}:{}", bsp::os::host_name(), peer.index()));
                EXPECT_EQ(peer.all_gather(peer.name()), (std::vector{peer.name(0), peer.name(1), peer.name(2)}));
                EXPECT_THAT(peer.local_peers(), ElementsAre(0, 1, 2));
                EXPECT_EQ(peer.local_index(), peer.index());
                EXPECT_EQ(peer.all_gather(peer.split(2)), (std::vector<bsp::Range>{{0, 1}, {1, 2}, {2, 2}}));
              }).succeeded());
}

TEST(Lifecycle, APeersAppIsDestroyedBeforeTheJobEnds) {
  struct Traces : bsp::App {
    void bsp(Peer& /*peer*/) override { (trace = std::ofstream("trace")) << "still in the buffer"; }
    std::ofstream trace;
  };
  ASSERT_TRUE(run<Traces>({.peers = 1}).succeeded());
  EXPECT_EQ(read_file(directory() / "trace"), "still in the buffer");
}

TEST(Lifecycle, ManyPeersRunOnFewCores) {
  EXPECT_TRUE(run({.peers = 33}, [](Peer& peer) {
                EXPECT_EQ(peer.all_reduce(peer.index(), bsp::Sum{}), 32 * 33 / 2);
              }).succeeded());
}

TEST(Lifecycle, AMisuseIsNamed) {
  struct Early : Steps {
    void prepare(Job& job) override { job.publish(); }
  };
  struct Clash : Steps {
    void options(bsp::Options& options) override { options.add("peers", word, ""); }
  };
  struct WrongType : Steps {
    void bsp(Peer& peer) override { static_cast<void>(peer.shared(bsp::Value<int>{"plan"})); }
  };
  EXPECT_TRUE(run<Early>().failed_with("job.publish() belongs in finish()"));
  EXPECT_TRUE(run<Clash>().failed_with("the option --peers is already taken"));
  EXPECT_TRUE(run<WrongType>().failed_with("value \"plan\" is used as bsp::Value<int>, but prepare() declared it as"));
  EXPECT_TRUE(run({}, [](Peer& peer) { static_cast<void>(peer.shared(plan)); }).failed_with("call job.share()"));
  EXPECT_TRUE(run({}, [](Peer& peer) { ++peer.counter("bsp.supersteps"); }).failed_with("built in"));
}

void count_threads(Peer& peer) {
  EXPECT_EQ(std::getenv("OPENBLAS_NUM_THREADS"), std::to_string(peer.threads()));
  peer.counter("threads") += peer.threads();
}

std::int64_t threads_of(JobOptions options) {
  options.environment.try_emplace("OMP_NUM_THREADS");
  options.environment.try_emplace("OPENBLAS_NUM_THREADS");
  return run<count_threads>(options).counters.at("threads");
}

TEST(Threads, TotalTheUsableCoresUnlessTheUserChooses) {
  const int cores = bsp::os::usable_resources().cores;
  for (const int peers : awkward_peer_counts) EXPECT_EQ(threads_of({.peers = peers}), std::max(cores, peers));
  EXPECT_EQ(threads_of({.environment = {{"OMP_NUM_THREADS", "3"}}}), 6);
  EXPECT_EQ(threads_of({.args = {"--threads", "5"}, .environment = {{"OMP_NUM_THREADS", "3"}}}), 10);
}

TEST(Threads, FollowTheAffinityMask) {
  cpu_set_t before{};
  ASSERT_EQ(::sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one{};
  CPU_SET(::sched_getcpu(), &one);
  ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(threads_of({.peers = 1}), 1);
  ::sched_setaffinity(0, sizeof before, &before);
}

TEST(Threads, CgroupsOfBothVersionsGiveTheirTightestLimits) {
  write_file("v2/slurm/cpu.max", "250000 100000\n");
  write_file("v2/slurm/memory.max", "max\n");
  write_file("v2/slurm/job/cpu.max", "max 100000\n");
  write_file("v2/slurm/job/memory.max", "1048576\n");
  const auto second = bsp::os::cgroup_limits(write_file("self2", "0::/slurm/job\n"), directory() / "v2");
  EXPECT_EQ(second.cores, 2.5);
  EXPECT_EQ(second.memory, 1048576);
  write_file("v2/slurm/memory.high", "524288\n");
  EXPECT_EQ(bsp::os::cgroup_limits(directory() / "self2", directory() / "v2").memory, 524288);

  write_file("v1/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write_file("v1/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write_file("v1/cpu,cpuacct/box/cpu.cfs_quota_us", "300000\n");
  write_file("v1/cpu,cpuacct/box/cpu.cfs_period_us", "100000\n");
  const auto first =
      bsp::os::cgroup_limits(write_file("self1", "4:memory:/\n2:cpu,cpuacct:/box\n"), directory() / "v1");
  EXPECT_EQ(first.cores, 3);
  EXPECT_EQ(first.memory, std::nullopt);
}

}  // namespace
