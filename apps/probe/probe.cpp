// Measures the BSP parameters of a machine: r, g and l. `bsp bench sync` runs it.
#include <algorithm>
#include <chrono>
#include <numeric>

#include <bsp/bsp.hpp>

namespace {

struct Parameters {
  /// Operations a second, on one thread.
  double r = 0;
  /// Seconds for each word that a peer sends, and for a barrier.
  double g = 0;
  double l = 0;
};

constexpr bsp::Channel<double> words{"words"};
constexpr bsp::Value<Parameters> parameters{"parameters"};

/// The median time of one `step` on the slowest peer, over batches that each last about 20 ms.
double time_of(bsp::Peer& peer, auto step) {
  const auto batch = [&](std::size_t count) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t done = 0; done < count; ++done) step();
    return peer.all_reduce(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), bsp::Max{});
  };
  batch(1);  // Opens the connections.
  std::size_t count = 1;
  while (batch(count) < 0.02) count *= 2;
  std::array<double, 7> seconds{};
  for (double& time : seconds) time = batch(count) / static_cast<double>(count);
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

class Probe : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe("Measures r, g and l, with which a superstep of w operations and h words takes w / r + g h + l.");
    options.add("words", words_, "the h from which g is found").at_least(1);
  }

  void bsp(bsp::Peer& peer) override {
    std::vector<double> x(1024, 1e-9);
    std::vector<double> y(x.size());
    const double axpy = time_of(
        peer, [&] { std::ranges::transform(x, y, y.begin(), [](double from, double to) { return to + 1.5 * from; }); });
    const auto superstep = [&](std::size_t count) {
      for (std::size_t word = 0; word < count; ++word) {
        const int distance = 1 + static_cast<int>(word * static_cast<std::size_t>(peer.count() - 1) / count);
        peer.send((peer.index() + distance) % peer.count(), words, y.front());
      }
      peer.sync();
      for (const auto& [from, value] : peer.messages(words)) x.front() += value;
    };
    const double l = time_of(peer, [&] { superstep(1); });
    const double full = time_of(peer, [&] { superstep(words_); });
    peer.report(parameters,
                {2 * static_cast<double>(x.size()) / axpy, std::max(0.0, full - l) / static_cast<double>(words_), l});
  }

  void finish(bsp::Job& job) override {
    const auto [r, g, l] = job.reports(parameters).values().front();
    fmt::print("p = {} over {}\n", job.peer_count(), job.config().get("bsp.transport"));
    fmt::print("r = {:.2f} GFLOP/s for y += a x in cache\n", r / 1e9);
    fmt::print("g = {:.2f} ns for an 8-byte word, or {:.1f} operations\n", 1e9 * g, g * r);
    fmt::print("l = {:.3f} us for a superstep, or {:.0f} operations\n", 1e6 * l, l * r);
  }

 private:
  std::size_t words_ = 100'000;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Probe>(argc, argv); }
