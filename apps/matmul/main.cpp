#include "matmul.hpp"

int main(int argc, char** argv) { return bsp::run<matmul::Matmul>(argc, argv); }
