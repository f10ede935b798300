// Calls bsp::run twice, in the way that the variable SECOND names.
#include <cstdlib>

#include <bsp/bsp.hpp>

namespace {

void first(bsp::Peer& peer) { fmt::print("first of {}\n", peer.count()); }
void second(bsp::Peer& peer) { fmt::print("second of {}\n", peer.count()); }

struct Counting : bsp::App {
  void bsp(bsp::Peer& peer) override { first(peer); }
};

}  // namespace

int main(int argc, char** argv) {
  const char* variable = std::getenv("SECOND");
  const std::string way = variable == nullptr ? "" : variable;
  std::string flag = "--peers=2";
  std::array<char*, 2> other{argv[0], flag.data()};
  if (way == "class") return bsp::run<Counting>(argc, argv) + bsp::run<Counting>(2, other.data());
  if (way == "captures") {
    const auto printing = [](int number) { return [number](bsp::Peer&) { fmt::print("{}\n", number); }; };
    static_cast<void>(bsp::run(argc, argv, printing(1)));
    return bsp::run(2, other.data(), printing(2));
  }
  static_cast<void>(bsp::run(argc, argv, first));
  if (way == "arguments") return bsp::run(2, other.data(), first);
  return way == "repeat" ? bsp::run(argc, argv, first) : bsp::run(2, other.data(), second);
}
