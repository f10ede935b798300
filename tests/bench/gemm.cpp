// Times the tiled kernel against cuBLAS, in alternation and by the device's own events: bench_gemm BACKEND SIZE TYPE.
// On the cpu back end both are the same kernel, which serves to rehearse it.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <string>

#include <bsp/kernels/select.hpp>

namespace {

using namespace bsp::kernels;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

template <class T>
void compare(const char* backend, std::size_t size) {
  const auto device = open(select(backend), {.threads = 4});
  constexpr Precision precision = std::is_same_v<T, double> ? Precision::f64 : Precision::f32;
  std::mt19937_64 random(1);
  std::vector<T> inputs(2 * size * size);
  std::ranges::generate(inputs, [&] { return std::uniform_real_distribution<T>(-1, 1)(random); });

  const auto teraflops = [&](Kernel kernel, std::vector<T>& c) {
    const Statistics before = device->statistics();
    device->gemm({.a = {inputs.data(), size, size},
                  .b = {&inputs[size * size], size, size},
                  .c = {c.data(), size, size},
                  .options = {.precision = precision, .kernel = kernel}});
    const Statistics after = device->statistics();
    return (after.operations - before.operations) / (after.kernel_seconds - before.kernel_seconds) / 1e12;
  };
  std::vector<T> ours(size * size);
  std::vector<T> theirs(size * size);
  // The first runs load the kernels, and show that the two agree.
  teraflops(Kernel::tiled, ours);
  teraflops(Kernel::cublas, theirs);
  const T tolerance = 8 * static_cast<T>(size) * std::numeric_limits<T>::epsilon();
  if (!std::ranges::equal(ours, theirs, [&](T left, T right) { return std::abs(left - right) < tolerance; }))
    throw std::runtime_error("the kernels disagree");
  std::vector<double> tiled;
  std::vector<double> cublas;
  for (int run = 0; run < 7; ++run) {
    tiled.push_back(teraflops(Kernel::tiled, ours));
    cublas.push_back(teraflops(Kernel::cublas, theirs));
  }
  const std::string engine = device->engine({.precision = precision, .kernel = Kernel::tiled});
  std::printf("%s: %.3g TFLOP/s; %s: %.3g; ratio %.3f\n", engine.c_str(), median(tiled), device->engine({}).c_str(),
              median(cublas), median(tiled) / median(cublas));
  if (precision == Precision::f64 && device->info().capability == "9.0" && engine.find("tensor") == std::string::npos)
    throw std::runtime_error("this card has FP64 tensor cores, but the tiled kernel did not use them");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("usage: bench_gemm BACKEND SIZE f64|f32");
    (std::string(argv[3]) == "f32" ? compare<float> : compare<double>)(argv[1], std::stoul(argv[2]));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
