// The checks of the real app, on a device that makes chosen mistakes. tests/programs compares its results with NumPy's.
#include <bsp/io/generate.hpp>

#include "io/coverage.hpp"
#include "linalg/product/tiling.hpp"
#include "tests/apps/faulty_matmul.hpp"
#include "tests/support/jobs.hpp"

namespace matmul {
namespace {

using bsp::linalg::Algorithm;
using bsp::linalg::product::block_of;
using bsp::linalg::product::Tiling;
using namespace support;
using namespace std::string_literals;

void generate(kernels::GemmShape shape, bsp::ElementType type) {
  constexpr auto values = bsp::io::Distribution::uniform;
  bsp::io::generate_matrix(directory() / "a.rows", {{shape.m, shape.k}, type}, values, 1);
  bsp::io::generate_matrix(directory() / "b.rows", {{shape.k, shape.n}, type}, values, 2);
}

bsp::testing::Result multiply(int peers, const std::string& fault, std::vector<std::string> args = {}) {
  args.insert(args.end(), {"-a", "a.rows", "-b", "b.rows", "-o", "c.rows", "--backend", "cpu"});
  return run<FaultyMatmul>({.peers = peers, .args = args, .config = {{"fault", fault}}});
}

double claimed_sensitivity(const bsp::testing::Result& result) {
  return std::stod(result.out.substr(result.out.find("an error above ") + 15));
}

class PlantedFault : public ::testing::Test {
 protected:
  void SetUp() override { generate({150, 130, 170}, bsp::ElementType::f64); }

  static bsp::testing::Result multiply(const std::string& fault, std::vector<std::string> args = {}) {
    return matmul::multiply(3, fault, std::move(args));
  }
};

TEST_F(PlantedFault, FailsBothChecksAndPublishesNothing) {
  for (const char* mode : {"fast", "full"}) {
    for (const char* fault : {"add 1e-6", "add nan", "add inf", "zeroed tile", "swapped rows", "single precision"}) {
      const auto result = multiply(fault, {"--verify", mode});
      EXPECT_TRUE(result.failed_with("C is wrong")) << mode << ", " << fault;
      EXPECT_EQ(result.status, 1);
      EXPECT_EQ(result.out, "Verify FAILED!\n");
      EXPECT_THAT(names_in(directory()), ElementsAre("a.rows", "b.rows"));
    }
  }
}

TEST_F(PlantedFault, AsSmallAsTheSummaryClaimsIsSeen) {
  const auto clean = multiply("none");
  ASSERT_TRUE(clean.succeeded());
  EXPECT_THAT(clean.out, ::testing::EndsWith("Verify PASSED!\n"));
  const double claimed = claimed_sensitivity(clean);
  EXPECT_LT(claimed, 1e-8);
  EXPECT_TRUE(multiply(fmt::format("add {}", 1.1 * claimed)).failed_with("C is wrong"));
}

TEST_F(PlantedFault, ARowThatDoesNotArriveExactlyOnceIsRefusedEvenUnverified) {
  EXPECT_TRUE(multiply("lost tile", {"--verify", "off"}).failed_with("never written: rows 100 to 149"));
  EXPECT_TRUE(multiply("repeated tile", {"--verify", "off"}).failed_with("written twice: rows 100 to 149"));
  EXPECT_THAT(names_in(directory()), ElementsAre("a.rows", "b.rows"));
}

TEST(SinglePrecision, EveryFaultIsCaughtAtSize4096) {
  generate({24, 4096, 4096}, bsp::ElementType::f32);
  const auto clean = multiply(1, "none", {"--dtype", "f32"});
  EXPECT_THAT(clean.out, HasSubstr(" 32 entries computed again")) << "a right product raises no suspicion";
  EXPECT_THAT(clean.out, ::testing::EndsWith("Verify PASSED!\n"));
  const double claimed = claimed_sensitivity(clean);
  EXPECT_LT(claimed, 4) << "entries are about 20";
  for (const std::string& fault : {"zeroed tile"s, "zeroed patch"s, "swapped rows"s, "swapped columns"s, "lost terms"s,
                                   "bfloat16"s, "add nan"s, "add inf"s, fmt::format("add {}", 1.1 * claimed)}) {
    EXPECT_TRUE(multiply(1, fault, {"--dtype", "f32"}).failed_with("C is wrong")) << fault;
  }
  EXPECT_TRUE(multiply(1, "zeroed patch", {"--precision", "f32"}).failed_with("is 0, and should be"));
}

TEST(SinglePrecision, AWrongPatchIsCaughtInLongSums) {
  generate({24, 300'000, 32}, bsp::ElementType::f32);
  EXPECT_TRUE(multiply(1, "none", {"--dtype", "f32"}).succeeded());
  if (!kernels::runs_here(kernels::CpuKernel::avx2)) GTEST_SKIP() << "OpenBLAS does not say how long its sums are";
  EXPECT_TRUE(multiply(1, "zeroed patch", {"--dtype", "f32"}).failed_with("is 0, and should be"));
}

TEST(Strassen, AWrongPatchIsCaughtInBothPrecisions) {
  generate({1024, 1024, 1024}, bsp::ElementType::f32);
  for (const char* type : {"f32", "f64"}) {
    const std::vector<std::string> flags{"--dtype", type, "--algorithm", "strassen"};
    EXPECT_THAT(multiply(1, "none", flags).out, ::testing::ContainsRegex("under 1 levels.*Verify PASSED"));
    EXPECT_TRUE(multiply(1, "zeroed patch", flags).failed_with("C is wrong")) << type;
  }
}

TEST(PartialProducts, AWrongSumIsCaughtThoughEachPartIsRight) {
  generate({24, 9000, 32}, bsp::ElementType::f32);
  for (const char* type : {"f32", "f64"}) {
    for (const char* mode : {"fast", "full"}) {
      const std::vector<std::string> flags{"--dtype", type, "--verify", mode};
      EXPECT_THAT(multiply(3, "none", flags).out, HasSubstr("24 rows against their partial products"));
      for (const char* fault : {"short sum", "double sum"})
        EXPECT_TRUE(multiply(3, fault, flags).failed_with("its partial products add up to")) << type << mode << fault;
    }
  }
}

TEST(Plan, TilesForAGpuStartSmallHaveWholeKernelRowsAndStackUp) {
  const auto tiles = Tiling(100'000, std::uint64_t{8} << 30, {}, {true, 20'000}).tiles({0, 5000});
  EXPECT_EQ(tiles.front(), (kernels::Tile{0, 0, 256, 20'000}));
  for (std::size_t index = 0; index + 1 < tiles.size(); ++index) {
    if (tiles[index].row + tiles[index].rows == 5000) continue;
    EXPECT_EQ(tiles[index].rows % 128, 0);
    EXPECT_EQ(tiles[index + 1].row, tiles[index].row + tiles[index].rows);
  }
}

TEST(Plan, StrassensTilesAreLargeAndTheLastIsSmall) {
  const Tiling tiling(8192, std::uint64_t{8} << 30, {.algorithm = Algorithm::strassen});
  using kernels::Tile;
  EXPECT_THAT(tiling.tiles({0, 8192}),
              ::testing::ElementsAre(Tile{0, 0, 3904, 8192}, Tile{3904, 0, 3904, 8192}, Tile{7808, 0, 384, 8192}));
  EXPECT_THAT(tiling.tiles({0, 2048}), ::testing::ElementsAre(Tile{0, 0, 2048, 8192}));
}

TEST(Plan, TilesCoverTheRowsOnceWithinTheBudget) {
  for (const std::uint64_t memory : {std::uint64_t{16} << 20, std::uint64_t{8} << 30}) {
    for (const bsp::Shape shape : {bsp::Shape{1, 1}, {2048, 4096}, {300, 100'000}, {1'000'000, 3}, {5, 0}, {0, 5}}) {
      bsp::io::Coverage coverage(shape);
      for (const kernels::Tile& tile : Tiling(shape.cols, memory).tiles({0, shape.rows})) {
        EXPECT_LE(tile.size() * sizeof(double), memory / 4);
        EXPECT_FALSE(coverage.add(block_of(tile)));
      }
      EXPECT_THAT(coverage.missing(), IsEmpty());
    }
  }
}

}  // namespace
}  // namespace matmul
