// Jobs whose matrices hold other types than f64.
#include <sys/stat.h>

#include <fstream>
#include <numeric>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
using bsp::ElementType;
using bsp::Job;
using bsp::Peer;

constexpr bsp::MatrixInput table{"table"};
constexpr bsp::MatrixOutput ids{"ids"};
constexpr std::int64_t large_id = (std::int64_t{1} << 62) + 1;

/// Each peer writes one row of ids, as the type that the key `given` names.
struct Ids : bsp::App {
  void prepare(Job& job) override {
    const auto type = bsp::element_type_named(job.config().get("stored", "i64")).value();
    job.add_output(ids, {{static_cast<std::size_t>(job.peer_count()), 3}, type}, job.config().get("to"),
                   job.config().get("to") == "parts" ? bsp::Written::in_parts : bsp::Written::whole);
  }
  void bsp(Peer& peer) override {
    const bsp::Block row{peer.split(peer.count()), {0, 3}};
    if (peer.config().get("given", "i64") == "i64")
      return peer.write(ids, row, std::vector<std::int64_t>{peer.index(), -1, large_id});
    peer.write(ids, row, std::vector<double>{1, 2, peer.config().get<double>("last")});
  }
};

TEST(IntegerOutput, KeepsEveryDigitInEveryFormatThatCan) {
  for (const char* name : {"ids.npy", "ids.rows", "parts"}) {
    const bsp::io::Matrix matrix = run<Ids>({.peers = 3, .config = {{"to", name}}}).matrix("ids");
    EXPECT_EQ(matrix.element_type(), ElementType::i64);
    const auto block = matrix.read<std::int64_t>({{2, 3}, {0, 3}});
    EXPECT_THAT(std::vector(block.data, block.data + 3), ElementsAre(2, -1, large_id));
  }
  EXPECT_EQ(run<Ids>({.config = {{"to", "ids.csv"}}}).text("ids"),
            "0,-1,4611686018427387905\n1,-1,4611686018427387905\n");
  EXPECT_TRUE(run<Ids>({.config = {{"to", "ids.seq"}}}).failed_with("a .seq matrix stores doubles"));
}

TEST(IntegerOutput, TakesOtherTypesOnlyIfTheyFit) {
  const auto write = [](const char* last) {
    return run<Ids>({.peers = 1, .config = {{"to", "ids.csv"}, {"stored", "u8"}, {"given", "f64"}, {"last", last}}});
  };
  EXPECT_EQ(write("255").text("ids"), "1,2,255\n");
  EXPECT_TRUE(write("256").failed_with("row 0, column 2 holds 256, which u8 cannot hold"));
  EXPECT_TRUE(write("0.5").failed_with("holds 0.5, which u8 cannot hold"));
  EXPECT_TRUE(run<Ids>({.config = {{"to", "ids.npy"}, {"stored", "f64"}}}).failed_with("would be rounded in f64"));
}

/// Returns the inode of the file that is mapped at `address`.
std::uint64_t inode_at(const void* address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    std::uint64_t inode = 0;
    std::sscanf(line.c_str(), "%lx-%lx %*s %*s %*s %lu", &begin, &end, &inode);
    if (const auto at = reinterpret_cast<std::uintptr_t>(address); begin <= at && at < end) return inode;
  }
  return 0;
}

TEST(FloatInput, IsWidenedOnlyOnDemandAndOnceForTheHost) {
  struct Reader : bsp::App {
    void prepare(Job& job) override { job.add_input(table, "table.npy", bsp::Stored::transposed); }
    void bsp(Peer& peer) override {
      EXPECT_EQ(peer.memory(), 64 << 20) << "nothing was decoded into the budget";
      const std::span<const double> values = peer.matrix(table).values();
      for (std::size_t index = 0; index < values.size(); index += 997)
        ASSERT_EQ(values[index], index % 1200 * 1000 + index / 1200);
      const std::vector<std::uint64_t> inodes = peer.all_gather(inode_at(values.data()));
      EXPECT_NE(inodes.front(), 0);
      EXPECT_THAT(inodes, ::testing::Each(inodes.front()));
    }
  };
  std::vector<float> values(std::size_t{1200} * 1000);
  std::iota(values.begin(), values.end(), 0.0F);
  bsp::io::write_matrix(directory() / "table.npy", {values.data(), 1200, 1000}, ElementType::f32);
  EXPECT_TRUE(run<Reader>({.peers = 3, .args = {"--memory", "64M"}}).succeeded());
}

}  // namespace
