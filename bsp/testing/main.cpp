#include <bsp/testing.hpp>

int main(int argc, char** argv) {
  bsp::testing::init(argc, argv);
  return RUN_ALL_TESTS();
}
