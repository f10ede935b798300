// The real app, on a device that makes chosen mistakes. tests/programs checks its results against NumPy.
#include "apps/matmul/matmul.hpp"

#include <cmath>

#include <bsp/io/generate.hpp>

#include "apps/matmul/plan.hpp"
#include "apps/matmul/tiling.hpp"
#include "io/coverage.hpp"
#include "tests/support/jobs.hpp"

namespace matmul {
namespace {

using namespace support;
namespace kernels = bsp::kernels;

/// Spoils its last tile in the way that `fault` names.
class FaultyDevice final : public kernels::Device, kernels::TileSink {
 public:
  FaultyDevice(std::unique_ptr<Device> real, std::string fault) : real_(std::move(real)), fault_(std::move(fault)) {}

  [[nodiscard]] const kernels::DeviceInfo& info() const override { return real_->info(); }
  [[nodiscard]] std::string engine(const kernels::GemmOptions& options) const override {
    return real_->engine(options);
  }
  [[nodiscard]] kernels::Statistics statistics() const override { return real_->statistics(); }

 private:
  void multiply_tiles(const kernels::Product& product, TileSink& sink) override {
    kernels::Product altered = product;
    last_ = product.tiles.back();
    if (fault_ == "lost tile") altered.tiles.pop_back();
    if (fault_ == "repeated tile") altered.tiles.push_back(last_);
    sink_ = &sink;
    real_->multiply(altered, *this);
  }

  kernels::MatrixView<double> place(const kernels::Tile& tile) override { return c_ = sink_->place(tile); }

  void done(const kernels::Tile& tile) override {
    if (tile == last_) spoil();
    sink_->done(tile);
  }

  void spoil() {
    if (fault_.starts_with("add ")) c_.row(3)[5] += std::stod(fault_.substr(4));
    if (fault_ == "swapped rows") std::swap_ranges(c_.row(1), c_.row(2), c_.row(2));
    for (double& value : std::span(c_.data, c_.rows * c_.cols)) {
      if (fault_ == "zeroed tile") value = 0;
      if (fault_ == "single precision") value = static_cast<float>(value);
    }
  }

  std::unique_ptr<Device> real_;
  std::string fault_;
  TileSink* sink_ = nullptr;
  kernels::Tile last_;
  kernels::MatrixView<double> c_;
};

class FaultyMatmul final : public Matmul {
  std::future<std::unique_ptr<kernels::Device>> open_device(const bsp::Peer& peer) override {
    std::promise<std::unique_ptr<kernels::Device>> device;
    device.set_value(std::make_unique<FaultyDevice>(Matmul::open_device(peer).get(),
                                                    peer.index() == 1 ? peer.config().get("fault") : ""));
    return device.get_future();
  }
};

class PlantedFault : public ::testing::Test {
 protected:
  void SetUp() override {
    bsp::io::generate_matrix(directory() / "a.rows", {150, 130}, bsp::io::Distribution::uniform, 1);
    bsp::io::generate_matrix(directory() / "b.rows", {130, 170}, bsp::io::Distribution::uniform, 2);
  }

  static bsp::testing::Result multiply(const std::string& fault, std::vector<std::string> args = {}) {
    args.insert(args.end(), {"-a", "a.rows", "-b", "b.rows", "-o", "c.rows"});
    return run<FaultyMatmul>({.peers = 3, .args = args, .config = {{"fault", fault}}});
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
  const double claimed = std::stod(clean.out.substr(clean.out.find("an error above ") + 15));
  EXPECT_LT(claimed, 1e-8);
  EXPECT_TRUE(multiply(fmt::format("add {}", 1.1 * claimed)).failed_with("C is wrong"));
}

TEST_F(PlantedFault, ARowThatDoesNotArriveExactlyOnceIsRefusedEvenUnverified) {
  EXPECT_TRUE(multiply("lost tile", {"--verify", "off"}).failed_with("never written: rows 50 to 99"));
  EXPECT_TRUE(multiply("repeated tile", {"--verify", "off"}).failed_with("written twice: rows 50 to 99"));
  EXPECT_THAT(names_in(directory()), ElementsAre("a.rows", "b.rows"));
}

TEST(SinglePrecision, AZeroedTileIsCaughtWhereTheRowBoundWouldPassIt) {
  bsp::io::generate_matrix(directory() / "a.rows", {64, 4096}, bsp::io::Distribution::uniform, 1);
  bsp::io::generate_matrix(directory() / "b.rows", {4096, 4096}, bsp::io::Distribution::uniform, 2);
  const auto multiply = [](const char* fault) {
    return run<FaultyMatmul>(
        {.args = {"-a", "a.rows", "-b", "b.rows", "--precision", "f32"}, .config = {{"fault", fault}}});
  };
  const auto clean = multiply("none");
  EXPECT_THAT(clean.out, ::testing::EndsWith("Verify PASSED!\n"));
  EXPECT_GT(std::stod(clean.out.substr(clean.out.find("an error above ") + 15)), 1000) << "entries are about 20";
  EXPECT_TRUE(multiply("zeroed tile").failed_with("is 0, and should be"));
}

TEST(Plan, TilesCoverTheRowsOnceWithinTheBudget) {
  for (const std::uint64_t memory : {std::uint64_t{16} << 20, std::uint64_t{8} << 30}) {
    for (const bsp::Shape shape : {bsp::Shape{1, 1}, {2048, 4096}, {300, 100'000}, {1'000'000, 3}, {5, 0}, {0, 5}}) {
      bsp::io::Coverage coverage(shape);
      for (const kernels::Tile& tile : Tiling(shape.cols, memory).tiles({0, shape.rows})) {
        EXPECT_LE(tile.size() * sizeof(double), memory / 8);
        EXPECT_FALSE(coverage.add(block_of(tile)));
      }
      EXPECT_THAT(coverage.missing(), IsEmpty());
    }
  }
}

}  // namespace
}  // namespace matmul
