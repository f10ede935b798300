// The search as it runs on a GPU, with the source of its kernels unchanged, on the CPU.
#include <cstring>

#include "kernels/search/card_searcher.hpp"
#include "tests/kernels/search_cases.hpp"
// clang-format off
#include "tests/kernels/shim.hpp"
#include "kernels/cuda/search_kernels.cuh"
// clang-format on

namespace bsp::kernels::cuda {
namespace {

using namespace search_cases;

/// A device whose memory is the host's, starts as NaN, and is counted.
class ImitatedCard final : public Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string engine(const GemmOptions& /*options*/) const override { return ""; }
  [[nodiscard]] Statistics statistics() const override { return statistics_; }

  Maker maker(std::uint64_t bytes = 1 << 30) {
    return [this, bytes](Metric metric) {
      return search::make_card_searcher(*this, std::make_unique<Kernels>(*this), {.metric = metric}, bytes);
    };
  }

  /// The barrier to leave out, and all that the kernels have come to.
  shim::Site removed = 0;
  std::set<shim::Site> sites;
  std::size_t peak_bytes = 0;

 private:
  struct Kernels final : search::CardKernels {
    explicit Kernels(ImitatedCard& owner) : card(&owner) {}
    void launch(const search::Centring& work) override { run(centre_rows<>, work); }
    void launch(const search::Screening& work) override { run(screen_rows<>, work); }
    void launch(const search::Summation& work) override { run(add_up_clusters<>, work); }

    template <class Work>
    void run(void (*kernel)(Work), const Work& work) {
      card->sites.merge(
          shim::run({static_cast<int>(blocks_for(work)), search_threads, 0, 1, card->removed}, [&] { kernel(work); }));
    }

    ImitatedCard* card;
  };

  void multiply_tiles(const Product& /*product*/, TileSink& /*sink*/) override {
    FAIL() << "a search stores no scores";
  }

  std::shared_ptr<void> allocate_bytes(std::size_t bytes) override {
    const std::shared_ptr<void> memory = Device::allocate_bytes(bytes);
    std::memset(memory.get(), 0xff, bytes);
    peak_bytes = std::max(peak_bytes, held_bytes_ += bytes);
    return {memory.get(), [this, memory, bytes](void*) { held_bytes_ -= bytes; }};
  }

  void copy_bytes(Direction direction, void* to, const void* from, std::size_t bytes) override {
    (direction == Direction::to_device ? statistics_.bytes_uploaded : statistics_.bytes_downloaded) += bytes;
    Device::copy_bytes(direction, to, from, bytes);
  }

  DeviceInfo info_;
  Statistics statistics_;
  std::size_t held_bytes_ = 0;
};

TEST(SearchKernels, GiveTheBitsOfTheHost) {
  ImitatedCard card;
  expect_exact_results(card.maker(), 140, 19);
}

TEST(SearchKernels, DivideALongBaseAndWideRowsAmongBlocks) {
  ImitatedCard card;
  EXPECT_TRUE(finds_neighbours(card.maker(), kinds[3], Metric::l2, 900, 33));
  EXPECT_TRUE(assigns_points(card.maker(), kinds[0], Metric::cosine, 300, 260, 3));
}

TEST(SearchKernels, AllowForTheRoundingOfLongSums) {
  ImitatedCard card;
  EXPECT_TRUE(finds_neighbours(card.maker(), kinds[6], Metric::l2, 200, 3000));
}

TEST(SearchKernels, WorkInPiecesWithinASmallBudget) {
  constexpr std::uint64_t budget = 30'000;
  ImitatedCard card;
  EXPECT_TRUE(finds_neighbours(card.maker(budget), kinds[2], Metric::cosine, 300, 10));
  EXPECT_TRUE(assigns_points(card.maker(budget), kinds[2], Metric::l2, 500, 10, 5));
  EXPECT_LE(card.peak_bytes, budget);
}

TEST(SearchKernels, ThePointsStayOnTheCardBetweenPasses) {
  ImitatedCard card;
  EXPECT_TRUE(assigns_points(card.maker(), kinds[0], Metric::l2, 1000, 64, 4));
  EXPECT_LT(card.statistics().bytes_uploaded, 1.1 * 1000 * 64 * sizeof(float));
}

TEST(SearchKernels, NeedEachOfTheirBarriers) {
  ImitatedCard card;
  const auto works = [&] {
    return finds_neighbours(card.maker(), kinds[0], Metric::l2, 200, 40) &&
           assigns_points(card.maker(), kinds[0], Metric::l2, 600, 40, 9);
  };
  ASSERT_TRUE(works());
  EXPECT_EQ(card.sites.size(), 6);
  for (const shim::Site site : std::set(card.sites)) {
    card.removed = site;
    EXPECT_FALSE(works()) << "without the barrier in line " << site;
  }
}

}  // namespace
}  // namespace bsp::kernels::cuda
