// Prints the seconds from bsp::start to the result, for the app that the command line names on two peers.
#include <chrono>

#include <bsp/start.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const auto start = std::chrono::steady_clock::now();
  const bsp::JobResult result = bsp::start({.app = argv[1], .peers = 2}).wait();
  fmt::print("{}\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return result.status;
}
