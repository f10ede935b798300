#include <bsp/bsp.hpp>

namespace {

constexpr bsp::Channel<std::uint64_t> partial_sums{"partial sums"};
constexpr bsp::Value<std::uint64_t> total{"total"};

class App : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe("Adds up the numbers from 1 to a limit.");
    options.add("limit", limit_, "the last number to add");
  }

  // Runs in every peer.
  void bsp(bsp::Peer& peer) override {
    const bsp::Range mine = peer.split(limit_);
    std::uint64_t sum = 0;
    for (std::size_t index = mine.begin; index < mine.end; ++index) sum += index + 1;
    peer.send(0, partial_sums, sum);

    peer.sync();

    if (peer.index() != 0) return;
    std::uint64_t all = 0;
    for (const auto& [from, part] : peer.messages(partial_sums)) all += part;
    peer.report(total, all);
  }

  // Runs in the master, once every peer is done.
  void finish(bsp::Job& job) override { fmt::print("{}\n", job.reports(total).values().front()); }

 private:
  std::size_t limit_ = 1000;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<App>(argc, argv); }
