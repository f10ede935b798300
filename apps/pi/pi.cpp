// Estimates pi by throwing points at a quarter circle. It shows options, splits, counters and `finish`.
#include <cmath>

#include <bsp/bsp.hpp>

namespace {

/// The digits of `index` in `base`, mirrored about the point: the Halton sequence. A point depends only on its index,
/// so the estimate is the same for any number of peers.
template <unsigned base>
double halton(std::size_t index) {
  double value = 0;
  for (double place = 1.0 / base; index > 0; index /= base) {
    value += place * static_cast<double>(index % base);
    place /= base;
  }
  return value;
}

class Pi : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe("Estimates pi from the share of points in a unit square that fall inside the unit circle.");
    options.add("samples", samples_, "points to throw").at_least(1);
  }

  void bsp(bsp::Peer& peer) override {
    std::int64_t& inside = peer.counter("inside");
    const bsp::Range mine = peer.split(samples_);
    for (std::size_t point = mine.begin; point < mine.end; ++point) {
      if (std::hypot(halton<2>(point), halton<3>(point)) < 1) ++inside;
    }
  }

  void finish(bsp::Job& job) override {
    fmt::print("{}\n", 4 * static_cast<double>(job.counter("inside")) / static_cast<double>(samples_));
  }

 private:
  std::size_t samples_ = 1'000'000;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Pi>(argc, argv); }
