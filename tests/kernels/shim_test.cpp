// The source of the CUDA kernels, unchanged, on the CPU.
#include <numeric>

#include "tests/kernels/gemm_cases.hpp"
// clang-format off
#include "tests/kernels/shim.hpp"
#include "apps/cg/sweep.cuh"
#include "kernels/cuda/tiled_kernels.cuh"
// clang-format on

namespace bsp::kernels::cuda {
namespace {

using gemm_cases::Case;

/// The tiled kernels, as a GEMM that the table of cases can call.
struct Tiled {
  template <class T>
  void operator()(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c) const {
    // In two halves of k where that keeps the rows aligned, so that the second accumulates.
    const auto wide = [](std::size_t size) { return static_cast<std::int64_t>(size); };
    const std::size_t cut = in_halves ? a.cols / 8 * 4 : 0;
    for (const auto& [from, to] : {std::pair{std::size_t{0}, cut}, std::pair{cut, a.cols}}) {
      if (from == to) continue;
      const Operands<T> product{a.data + from,   b.row(from),    c.data,         wide(c.rows),   wide(c.cols),
                                wide(to - from), wide(a.stride), wide(b.stride), wide(c.stride), from != 0};
      dispatch_tiled(product, request, [&](auto kernel, Geometry geometry, auto... arguments) {
        *launched = geometry;
        sites->merge(shim::run({geometry.blocks, geometry.threads, geometry.shared_bytes, 1, removed},
                               [&] { kernel(arguments...); }));
      });
    }
  }

  TiledRequest request;
  bool in_halves = false;
  shim::Site removed = 0;
  std::shared_ptr<std::set<shim::Site>> sites = std::make_shared<std::set<shim::Site>>();
  std::shared_ptr<Geometry> launched = std::make_shared<Geometry>();
};

constexpr Case several_tiles{"several_tiles", 131, 99, 133};

TEST(TensorKernel, PassesTheTableOfCases) {
  for (const Tiled& tiled : {Tiled{{0, 0, true}}, Tiled{{1, 256, true}, true}}) {
    for (const Case& shape : gemm_cases::cases) EXPECT_TRUE(gemm_cases::multiplies<double>(shape, tiled));
    EXPECT_EQ(tiled.launched->shared_bytes, TensorShape::shared_bytes);
  }
}

TEST(FmaKernel, PassesTheTableOfCasesInBothPrecisions) {
  for (const Tiled& tiled : {Tiled{}, Tiled{{14, 1024, true}, true}}) {
    for (const Case& shape : gemm_cases::cases) {
      EXPECT_TRUE(gemm_cases::multiplies<double>(shape, tiled));
      EXPECT_TRUE(gemm_cases::multiplies<float>(shape, tiled));
    }
  }
}

TEST(FmaKernel, HonoursAnyGridAndBlockSize) {
  for (const int block : {1, 2, 31, 33, 100, 255, 257, 999}) {
    const Tiled tiled{{3, block, true}};
    EXPECT_TRUE(gemm_cases::multiplies<double>({"many_tiles", 150, 19, 77}, tiled)) << block;
    EXPECT_EQ(tiled.launched->blocks, 3);
    EXPECT_EQ(tiled.launched->threads, block);
  }
}

TEST(FmaKernel, FitsTheSharedMemoryOfEveryCard) {
  for (int block = 1; block <= 1024; ++block) {
    dispatch_tiled(Operands<double>{.m = 1, .n = 1}, {0, block, false},
                   [&](auto, Geometry geometry, auto...) { EXPECT_LE(geometry.shared_bytes, 64 << 10) << block; });
  }
}

TEST(TiledKernels, NeedEveryBarrierAndWait) {
  for (const bool tensor_cores : {true, false}) {
    // One block takes all tiles, and their last slabs lie in the stage that the next tile fills first.
    const Tiled whole{{1, 0, tensor_cores}};
    ASSERT_TRUE(gemm_cases::multiplies<double>(several_tiles, whole));
    ASSERT_EQ(whole.sites->size(), 3);
    for (const shim::Site site : *whole.sites) {
      EXPECT_FALSE(gemm_cases::multiplies<double>(several_tiles, Tiled{whole.request, false, site})) << "line " << site;
    }
  }
}

/// The sum of one step of cg over a small strip, and the vectors after it.
template <class Run>
std::pair<double, std::vector<double>> sweep_with(Run run) {
  constexpr std::int64_t width = 37;
  constexpr std::int64_t points = width * 29;
  std::vector<double> memory(4 * points + 2 * width);
  for (std::size_t at = 0; at < memory.size(); ++at) memory[at] = static_cast<double>(at * at % 17);
  const double sum =
      run(cg::Strip{points, width, memory.data(), &memory[points], &memory[3 * points + width], &memory[2 * points]});
  return {sum, memory};
}

template <class Step>
void expect_sweep_like_a_loop(Step step, bool has_a_sum) {
  const auto expected = sweep_with([&](const cg::Strip& strip) {
    double sum = 0;
    for (std::int64_t at = 0; at < strip.points; ++at) sum += step(strip, at);
    return sum;
  });
  std::set<shim::Site> sites;
  const auto without = [&](shim::Site removed) {
    return sweep_with([&](const cg::Strip& strip) {
      std::array<double, 3> sums{};
      sites = shim::run({3, cg::sweep_threads, 0, 1, removed}, [&] { cg::sweep(strip, step, sums.data()); });
      return std::accumulate(sums.begin(), sums.end(), 0.0);
    });
  };
  EXPECT_EQ(without(0), expected);
  ASSERT_EQ(sites.size(), 1);
  if (has_a_sum) {
    EXPECT_NE(without(*sites.begin()), expected);
  }
}

TEST(CgKernel, MatchesALoopAndNeedsItsBarrier) {
  expect_sweep_like_a_loop(cg::Apply{}, true);
  expect_sweep_like_a_loop(cg::Advance{0.5}, true);
  expect_sweep_like_a_loop(cg::Turn{0.25}, false);
}

}  // namespace
}  // namespace bsp::kernels::cuda
