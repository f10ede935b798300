// Times supersteps in which each peer passes some bytes to the next, and prints the seconds for one. Every byte is
// written and read in each. superstep_mpi.c and superstep_zmq.cpp do the same.
#include <chrono>
#include <numeric>

#include <bsp/bsp.hpp>

namespace {

constexpr bsp::Channel<std::uint64_t> single{"single"};
constexpr bsp::Channel<bsp::Array<std::uint64_t>> many{"many"};
constexpr bsp::Value<double> seconds{"seconds"};

class Benchmark : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.add("words", words_, "of 8 bytes, from each peer to the next");
    options.add("steps", steps_, "timed supersteps, after a fifth as many to warm up");
    options.add("fresh", fresh_, "send a new std::vector, in place of memory from allocate()");
  }

  void bsp(bsp::Peer& peer) override {
    for (std::uint64_t step = 0; step < steps_ / 5; ++step) superstep(peer, step);
    const auto start = std::chrono::steady_clock::now();
    for (std::uint64_t step = 0; step < steps_; ++step) superstep(peer, step);
    peer.report(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
                             static_cast<double>(steps_));
  }

  void finish(bsp::Job& job) override { fmt::print("{}\n", job.reports(seconds).values().front()); }

 private:
  void superstep(bsp::Peer& peer, std::uint64_t step) const {
    const int next = peer.index() + 1 == peer.count() ? 0 : peer.index() + 1;
    if (words_ == 1) {
      peer.send(next, single, step);
    } else if (fresh_) {
      peer.send(next, many, std::vector<std::uint64_t>(words_, step));
    } else {
      bsp::Buffer<std::uint64_t> values = peer.allocate<std::uint64_t>(words_);
      std::fill_n(values.data(), words_, step);
      peer.send(next, many, values.freeze());
    }
    peer.sync();
    std::uint64_t sum = 0;
    if (words_ == 1) {
      for (const auto& [from, value] : peer.messages(single)) sum += value;
    } else {
      for (const auto& [from, values] : peer.messages(many)) sum = std::accumulate(values.begin(), values.end(), sum);
    }
    if (sum != step * words_) throw std::runtime_error("messages were lost or changed");
  }

  std::uint64_t words_ = 1;
  std::uint64_t steps_ = 1000;
  bool fresh_ = false;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Benchmark>(argc, argv); }
