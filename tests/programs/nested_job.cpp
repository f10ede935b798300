// Each peer runs the shipped `hello` as a job of its own, with the flags that --inner gives, and prints what that said.
#include <bsp/bsp.hpp>

namespace {

class Nested : public bsp::App {
 public:
  void options(bsp::Options& options) override { options.add("inner", inner_, "a flag for the inner job"); }

  void bsp(bsp::Peer& peer) override {
    const bsp::JobResult result = bsp::start({.app = "hello", .args = inner_, .peers = 3}).wait();
    if (result.failure) throw std::runtime_error(result.err);
    peer.sync();
    fmt::print("{} inner messages\n", result.counters.at("bsp.messages.received"));
  }

 private:
  std::vector<std::string> inner_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Nested>(argc, argv); }
