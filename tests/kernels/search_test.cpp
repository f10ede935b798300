#include "kernels/search/cpu_searcher.hpp"
#include "tests/kernels/search_cases.hpp"

namespace bsp::kernels::search {

extern const Screens imitated_vnni_screens;

namespace {

using namespace search_cases;

Maker on_the_host(const Screens& screens, SearchOptions options = {}) {
  return [&screens, options](Metric metric) mutable {
    options.metric = metric;
    return make_cpu_searcher(options, screens);
  };
}

TEST(Search, ThisProcessorsScreensLoseNoNeighbour) {
  for (const std::size_t width : {1, 3, 67})
    expect_exact_results(on_the_host(screens_for(CpuKernel::automatic)), 200, width);
  expect_exact_results(on_the_host(screens_for(CpuKernel::avx2)), 150, 130);
}

TEST(Search, ThreadsWithLittleMemoryLoseNone) {
  expect_exact_results(on_the_host(screens_for(CpuKernel::automatic), {.threads = 3, .memory = 100'000}), 300, 64);
}

TEST(Search, TheScreenInDoublesLosesNone) {
  expect_exact_results(on_the_host(screens_for(CpuKernel::automatic), {.screens = false}), 150, 35);
}

TEST(Search, PortableCodeGivesTheSameBits) {
  expect_exact_results(on_the_host(portable_screens, {.cpu_kernel = CpuKernel::openblas}), 150, 35);
}

TEST(Search, TheScreensForVnniLoseNoneOnImitatedInstructions) {
#ifdef HAS_SIMDE
  expect_exact_results(on_the_host(imitated_vnni_screens), 200, 67);
  const Rows base(kinds[0], 4000, 64, 1);
  const auto searcher = on_the_host(imitated_vnni_screens)(Metric::l2);
  NeighbourLists lists(0, 30, 5);
  searcher->search(base.part(0, 30), base.all, Pairing::others, lists);
  EXPECT_EQ(searcher->engine(), "AVX-512 VNNI, screening in int8");
  EXPECT_LT(searcher->statistics().computed, searcher->statistics().pairs / 40);
#else
  GTEST_SKIP() << "SIMDe is not installed";
#endif
}

TEST(Search, AScreenThatRulesOutNothingGivesWayToDoubles) {
  const Rows base(kinds[6], 6000, 40, 1);
  const auto searcher = on_the_host(screens_for(CpuKernel::automatic))(Metric::l2);
  NeighbourLists lists(0, 300, 1);
  searcher->search(base.part(0, 300), base.all, Pairing::others, lists);
  EXPECT_LT(searcher->statistics().computed, searcher->statistics().pairs / 30) << "int16 lets two ninths through";
}

TEST(Search, ACardLosesNoNeighbour) {
  if (!survey(Backend::cuda).problem.empty()) GTEST_SKIP() << survey(Backend::cuda).problem;
  for (const std::uint64_t bytes : {std::uint64_t{1} << 30, std::uint64_t{1} << 20}) {
    const auto card = open(select("cuda"), {.device_memory = bytes});
    for (const std::size_t width : {3, 300})
      expect_exact_results([&](Metric metric) { return card->searcher({.metric = metric}); }, 700, width);
  }
}

/// It is small enough to run under compute-sanitizer.
TEST(Search, ACardKeepsWithinItsBuffers) {
  if (!survey(Backend::cuda).problem.empty()) GTEST_SKIP() << survey(Backend::cuda).problem;
  const auto card = open(select("cuda"));
  const Maker make = [&](Metric metric) { return card->searcher({.metric = metric}); };
  EXPECT_TRUE(finds_neighbours(make, kinds[0], Metric::cosine, 900, 33));
  EXPECT_TRUE(assigns_points(make, kinds[2], Metric::l2, 300, 260, 70));
}

TEST(Search, RefusesArgumentsThatDoNotFit) {
  const Rows rows(kinds[0], 10, 4, 1);
  const auto searcher = on_the_host(portable_screens)(Metric::l2);
  NeighbourLists lists(0, 5, 1);
  EXPECT_THROW(searcher->search(rows.all, rows.all, Pairing::all, lists), std::invalid_argument);
  EXPECT_THROW(searcher->search(rows.part(0, 5), rows.all, Pairing::mutual, lists), std::invalid_argument);
  EXPECT_THROW(searcher->search(rows.part(0, 5), Rows(kinds[0], 10, 3, 1).all, Pairing::all, lists),
               std::invalid_argument);
  ClusterTotals totals{Dense(2, 4), {0, 0}};
  std::vector<std::int32_t> labels(10, 2);
  EXPECT_THROW(searcher->assign(rows.all, Dense(2, 4), labels, totals), std::invalid_argument);
}

}  // namespace
}  // namespace bsp::kernels::search
