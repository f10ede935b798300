#include <bsp/bsp.hpp>

int main(int argc, char** argv) {
  return bsp::run(argc, argv, [](bsp::Peer& /*peer*/) {});
}
