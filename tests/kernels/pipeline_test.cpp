// The pipeline that serves CUDA, against streams that reorder whatever is not ordered.
#include "kernels/streaming/streamed_device.hpp"
#include "tests/kernels/gemm_cases.hpp"
#include "tests/kernels/reordering_gpu.hpp"

namespace bsp::kernels::streaming {
namespace {

using gemm_cases::Case;

constexpr std::size_t staging_bytes = 2048;
constexpr std::uint64_t tight = 40 << 10;
constexpr std::uint64_t roomy = 64 << 20;

/// Takes C in bands of ten rows, and checks the order of the calls.
class Bands final : public TileSink {
 public:
  explicit Bands(MatrixView<double> c) : c_(c) {
    for (std::size_t row = 0; row < c.rows; row += 10)
      tiles.push_back({row, 0, std::min<std::size_t>(10, c.rows - row), c.cols});
  }
  MatrixView<double> place(const Tile& tile) override {
    EXPECT_EQ(calls++, 2 * (tile.row / 10));
    return c_.part(tile);
  }
  void done(const Tile& tile) override { EXPECT_EQ(calls++, 2 * (tile.row / 10) + 1); }

  std::vector<Tile> tiles;
  std::size_t calls = 0;

 private:
  MatrixView<double> c_;
};

class Streaming : public ::testing::Test {
 protected:
  void open(std::uint64_t memory, unsigned seed = 0, std::optional<ReorderingGpu::Wait> removed = std::nullopt,
            int threads = 1) {
    observed = {};
    device =
        make_device({}, std::make_unique<ReorderingGpu>(seed, observed, removed), {threads, memory}, staging_bytes);
  }

  ::testing::AssertionResult multiplies_in_bands(const Case& shape) {
    return gemm_cases::multiplies<double>(shape, [&](auto a, auto b, auto c) {
      Bands bands(c);
      device->multiply({a, b, bands.tiles}, bands);
      EXPECT_EQ(bands.calls, 2 * bands.tiles.size());
    });
  }

  ReorderingGpu::Observed observed;
  std::unique_ptr<Device> device;
};

TEST_F(Streaming, PassesTheTableOfCasesWithinItsBudget) {
  unsigned seed = 0;
  for (const std::uint64_t memory : {tight, roomy}) {
    open(memory, ++seed, std::nullopt, 3);
    for (const Case& shape : gemm_cases::cases) {
      EXPECT_TRUE(multiplies_in_bands(shape));
      EXPECT_TRUE(gemm_cases::multiplies<double>(
          shape, [&](auto a, auto b, auto c) { device->gemm(a, b, c, {Precision::f32}); }, 0x1p-23));
      EXPECT_LE(observed.device_bytes, memory);
    }
    EXPECT_EQ(observed.pinned_bytes, 6 * staging_bytes);
  }
}

TEST_F(Streaming, NeedsEveryWaitAndOverlapsItsStreams) {
  constexpr Case shape{"larger_than_the_device", 30, 200, 70};
  constexpr unsigned seeds = 12;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    open(tight, seed);
    ASSERT_TRUE(multiplies_in_bands(shape));
  }
  EXPECT_TRUE(observed.overlapped);
  const std::set<ReorderingGpu::Wait> waits = observed.waits;
  ASSERT_EQ(waits.size(), 5);
  for (const auto& wait : waits) {
    bool noticed = false;
    for (unsigned seed = 0; seed < seeds && !noticed; ++seed) {
      open(tight, seed, wait);
      noticed = !multiplies_in_bands(shape);
    }
    EXPECT_TRUE(noticed) << "wait " << std::distance(waits.begin(), waits.find(wait));
  }
}

TEST_F(Streaming, UploadsEachValueOnceIfBFitsAndCountsItsWork) {
  open(roomy);
  ASSERT_TRUE(multiplies_in_bands({"fits", 40, 512, 64}));
  const Statistics statistics = device->statistics();
  EXPECT_EQ(statistics.bytes_uploaded, (40 * 512 + 512 * 64) * sizeof(double));
  EXPECT_EQ(statistics.bytes_downloaded, 40 * 64 * sizeof(double));
  EXPECT_EQ(statistics.operations, 2 * 40 * 512 * 64);
  EXPECT_GE(statistics.kernel_seconds, 4 * 2);
  EXPECT_GT(statistics.upload_seconds, 0);
  EXPECT_GT(statistics.download_seconds, 0);
  EXPECT_EQ(statistics.blocks, 7);
  EXPECT_EQ(statistics.threads, 11);
}

TEST_F(Streaming, ABudgetThatHoldsNoTileIsAnError) {
  open(100);
  EXPECT_THROW(static_cast<void>(multiplies_in_bands(gemm_cases::cases[2])), std::runtime_error);
}

TEST_F(Streaming, ABuffersCopiesAreCompleteOnReturn) {
  open(roomy);
  auto buffer = device->allocate<int>(4);
  buffer.write(1, std::vector{5, 6, 7});
  EXPECT_EQ(buffer.read(2, 2), (std::vector{6, 7}));
}

}  // namespace
}  // namespace bsp::kernels::streaming
