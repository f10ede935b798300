// Makes every collective with values of one size, and checks the results. Its report then shows the traffic of each.
#include <chrono>
#include <thread>

#include <bsp/bsp.hpp>

namespace {

using Numbers = std::vector<double>;

void require(bool is_right, const char* call) {
  if (!is_right) throw std::runtime_error(fmt::format("{} gave a wrong result", call));
}

class EveryCollective : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.add("words", words_, "of 8 bytes: in a value, or in all the values of a call that has one for each member");
    options.add("groups", groups_, "work in this many groups, each in the reverse order of its peers");
    options.add("repeat", repeat_, "make each call this many times");
    options.add("sleeper", sleeper_, "this peer sleeps for a second first");
  }

  void bsp(bsp::Peer& peer) override {
    if (peer.index() == sleeper_) std::this_thread::sleep_for(std::chrono::seconds(1));
    bsp::Group group =
        groups_ == 0 ? peer.world() : peer.world().split(peer.index() % groups_, -peer.index(), "column");
    for (int turn = 0; turn < repeat_; ++turn) {
      group.barrier();
      move(group);
      fold(group);
    }
  }

 private:
  void move(bsp::Group& group) const {
    const Numbers part(std::max<std::size_t>(1, words_ / group.count()), group.index());
    const std::vector<Numbers> parts(group.count(), part);
    const int last = group.count() - 1;
    require(group.broadcast(0, Numbers(words_, group.index())) == Numbers(words_, 0), "broadcast");
    require(group.gather(0, part).size() == (group.index() == 0 ? parts.size() : 0), "gather");
    require(group.all_gather(part).back() == Numbers(part.size(), last), "all_gather");
    require(group.scatter(0, parts) == Numbers(part.size(), 0), "scatter");
    require(group.all_to_all(parts).back() == Numbers(part.size(), last), "all_to_all");
  }

  void fold(bsp::Group& group) const {
    const Numbers ones(words_, 1);
    const Numbers sums(words_, group.count());
    require(group.all_reduce(ones, bsp::Sum{}) == sums, "all_reduce");
    require(group.reduce(0, ones, bsp::Sum{}).value_or(sums) == sums, "reduce");
    require(group.reduce_scatter(ones, bsp::Sum{}) == Numbers(group.part(words_).size(), group.count()),
            "reduce_scatter");
    require(group.scan(ones, bsp::Sum{}) == Numbers(words_, group.index() + 1), "scan");
    require(group.exclusive_scan(ones, bsp::Sum{}).value_or(Numbers(words_, 0)) == Numbers(words_, group.index()),
            "exclusive_scan");
  }

  std::size_t words_ = 1;
  int groups_ = 0;
  int repeat_ = 1;
  int sleeper_ = -1;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<EveryCollective>(argc, argv); }
