// The pipeline that serves CUDA, against streams that reorder whatever is not ordered.
#include "kernels/streaming/blocking.hpp"
#include "kernels/streaming/streamed_device.hpp"
#include "tests/kernels/gemm_cases.hpp"
#include "tests/kernels/general_gemm.hpp"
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
    device.reset();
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

TEST_F(Streaming, TakesAnyTypesLayoutsAndScalesOnEitherSide) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    open(seed % 2 == 0 ? tight : roomy, seed, std::nullopt, 2);
    EXPECT_TRUE(gemm_cases::multiplies_in_general(*device, gemm_cases::shape_for(seed, 80), seed));
  }
}

TEST_F(Streaming, FloatsTravelAsFloats) {
  open(roomy);
  ASSERT_TRUE(
      gemm_cases::multiplies<float>({"fits", 40, 512, 64}, [&](auto a, auto b, auto c) { device->gemm({a, b, c}); }));
  EXPECT_EQ(device->statistics().bytes_uploaded, (40 * 512 + 512 * 64) * sizeof(float));
  EXPECT_EQ(device->statistics().bytes_downloaded, 40 * 64 * sizeof(float));
}

/// No schedule can upload fewer than 2 m n k / sqrt(M) - 2 M values to a device that holds M. Keeping two blocks of C,
/// so that one leaves while the next is computed, costs a factor of sqrt(2) over that.
TEST_F(Streaming, OverBudgetItMovesLittleMoreThanTheLowerBound) {
  constexpr std::size_t side = 384;
  constexpr std::size_t memory_values = 24'000;
  const double lower_bound = 2 * std::pow(side, 3) / std::sqrt(memory_values) - 2 * memory_values;
  const auto uploaded =
      [&](const std::function<void(MatrixView<const double>, MatrixView<const double>, MatrixView<double>)>& gemm) {
        open(memory_values * sizeof(double));
        EXPECT_TRUE(gemm_cases::multiplies<double>({"square", side, side, side}, gemm));
        EXPECT_EQ(device->statistics().bytes_downloaded, side * side * sizeof(double));
        return static_cast<double>(device->statistics().bytes_uploaded) / sizeof(double) / lower_bound;
      };
  EXPECT_LT(uploaded([&](auto a, auto b, auto c) { device->gemm(a, b, c); }), 2);
  // Thin tiles, as matmul has them, in panels of the width that the device asks for.
  const auto in_panels = [&](auto a, auto b, auto c) {
    const std::size_t widest = device->widest_tile({side, side, side}, ElementType::f64);
    const std::size_t width = side / ((side + widest - 1) / widest);
    for (std::size_t col = 0; col < side; col += width) {
      Bands bands(c.part({0, col, side, width}));
      device->multiply({a, b.part({0, col, side, width}), bands.tiles}, bands);
    }
  };
  EXPECT_LT(uploaded(in_panels), 2);
}

TEST(Blocking, ACardOf72GigabytesNeedsFourUploadsOfAnOperandAtSize100000) {
  constexpr std::size_t side = 100'000;
  const ConstMatrixRef operand(nullptr, ElementType::f64, side, side);
  const Blocking blocks({.a = operand, .b = operand, .tiles = {{0, 0, side, side}}}, 9'000'000'000, 1 << 20);
  const std::size_t uploads_of_a = (side + blocks.cols - 1) / blocks.cols;
  const std::size_t uploads_of_b = (side + blocks.rows - 1) / blocks.rows;
  EXPECT_LE(uploads_of_a + uploads_of_b, 4);
}

/// Offers two buffers in turn, as a peer's pool of shared memory does, and gathers C from them.
class PooledSink final : public ResultSink {
 public:
  explicit PooledSink(MatrixView<double> c) : c_(c) {}

  Destination place(const Tile& tile) override {
    std::swap(current_, other_);
    return {{current_->data(), tile.rows, tile.cols}, current_};
  }
  void done(const Tile& tile) override { convert({current_->data(), tile.rows, tile.cols}, c_.part(tile)); }

 private:
  MatrixView<double> c_;
  std::shared_ptr<std::vector<double>> current_ = std::make_shared<std::vector<double>>(4096);
  std::shared_ptr<std::vector<double>> other_ = std::make_shared<std::vector<double>>(4096);
};

TEST_F(Streaming, DownloadsStraightIntoPooledMemoryAndLocksItOnlyAsItGrows) {
  for (const std::size_t cols : {64, 70}) {
    open(cols == 64 ? roomy : tight);
    ASSERT_TRUE(gemm_cases::multiplies<double>({"pooled", 55, 200, cols}, [&](auto a, auto b, auto c) {
      TiledGemm product{a, b, ElementType::f64, {{0, 0, 5, cols}}};
      for (std::size_t row = 5; row < 55; row += 10) product.tiles.push_back({row, 0, 10, cols});
      PooledSink sink(c);
      device->multiply(product, sink);
    }));
    EXPECT_EQ(observed.bytes_downloaded_to_locked_pages, 55 * cols * sizeof(double));
    EXPECT_EQ(observed.locks, 3);
    device.reset();
    EXPECT_TRUE(observed.locked.empty());
  }
}

TEST_F(Streaming, TheSharersDivideTheBudget) {
  for (const int sharers : {4, 1}) {
    open(4 * tight);
    device->set_sharers(sharers);
    ASSERT_TRUE(multiplies_in_bands({"larger_than_the_device", 200, 300, 100}));
    EXPECT_LE(observed.device_bytes, 4 * tight / sharers);
    EXPECT_GT(observed.device_bytes, 2 * tight / sharers);
  }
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
