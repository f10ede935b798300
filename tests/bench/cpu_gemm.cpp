// Times bsp's own kernels in memory, in turns with OpenBLAS and with a loop of nothing but FMA instructions.
//
//   bench_cpu_gemm avx512|avx2 f64|f32 M K N THREADS RUNS [STRASSEN_LEVELS]
//
// It prints one line for each run: the seconds of the kernels, of OpenBLAS, and of as many operations at the peak rate.
#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <thread>

#include <bsp/core/convert.hpp>
#include <bsp/core/thread_pool.hpp>
#include <bsp/kernels/select.hpp>

namespace {

using namespace bsp;
using namespace bsp::kernels;

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Twelve independent sums hide the latency of an FMA on every processor that has one.
constexpr int sums_in_the_peak_loop = 12;

#ifdef __x86_64__
/// The loop is assembly, so that no compiler can spill or fold it. The sums start from `values`, because a processor
/// that multiplies zeros draws less power and may run at a higher clock.
#define FMA_LOOP(instruction, vector)                                                                              \
  asm volatile(".irp sum,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n vmovups 64*\\sum(%1), %%" vector                        \
               "\\sum\n .endr\n"                                                                                   \
               "1: .irp sum,0,1,2,3,4,5,6,7,8,9,10,11\n " instruction " %%" vector "12, %%" vector "13, %%" vector \
               "\\sum\n .endr\n"                                                                                   \
               "dec %0\n jnz 1b\n vzeroupper"                                                                      \
               : "+r"(rounds)                                                                                      \
               : "r"(values)                                                                                       \
               : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",   \
                 "xmm10", "xmm11", "xmm12", "xmm13")

void run_fma_loop(CpuKernel kernel, ElementType type, std::size_t rounds, const void* values) {
  if (kernel == CpuKernel::avx512 && type == ElementType::f64) FMA_LOOP("vfmadd231pd", "zmm");
  if (kernel == CpuKernel::avx512 && type == ElementType::f32) FMA_LOOP("vfmadd231ps", "zmm");
  if (kernel == CpuKernel::avx2 && type == ElementType::f64) FMA_LOOP("vfmadd231pd", "ymm");
  if (kernel == CpuKernel::avx2 && type == ElementType::f32) FMA_LOOP("vfmadd231ps", "ymm");
}
#else
void run_fma_loop(CpuKernel, ElementType, std::size_t, const void*) {}
#endif

/// Returns random entries in huge pages, as NumPy's large arrays are. They last until the process ends.
MatrixRef random_matrix(ElementType type, std::size_t rows, std::size_t cols) {
  const std::size_t bytes = rows * cols * size_of(type) + 4096;
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  ::madvise(memory, bytes, MADV_HUGEPAGE);
  const MatrixRef matrix(memory, type, rows, cols);
  std::mt19937_64 random(rows + cols);
  std::vector<double> values(cols);
  for (std::size_t row = 0; row < rows; ++row) {
    for (double& value : values) value = static_cast<double>(random() >> 11) * 0x1p-52 - 1;
    convert({values.data(), 1, cols}, matrix.part(row, 0, 1, cols));
  }
  return matrix;
}

void compare(const std::vector<std::string>& words) {
  const CpuKernel kernel = cpu_kernel_named(words[0]);
  const ElementType type = element_type_named(words[1]).value();
  const GemmShape shape{std::stoul(words[2]), std::stoul(words[3]), std::stoul(words[4])};
  const int threads = std::stoi(words[5]);
  const auto own = open(select("cpu"), {.threads = threads, .cpu_kernel = kernel});
  const auto blas = open(select("cpu"), {.threads = threads, .cpu_kernel = CpuKernel::openblas});
  const Gemm classic{random_matrix(type, shape.m, shape.k), random_matrix(type, shape.k, shape.n),
                     random_matrix(type, shape.m, shape.n)};
  Gemm ours = classic;
  ours.options.strassen_depth = words.size() > 7 ? std::stoi(words[7]) : 0;
  const std::size_t lanes = (kernel == CpuKernel::avx512 ? 64 : 32) / size_of(type);
  const std::size_t rounds = shape.m * shape.k * shape.n / lanes / sums_in_the_peak_loop / threads + 1;
  std::printf("%s\n", blas->engine({}).c_str());
  for (int run = 0; run <= std::stoi(words[6]); ++run) {
    const double kernels = seconds_of([&] { own->gemm(ours); });
    const double openblas = seconds_of([&] { blas->gemm(classic); });
    // OpenBLAS's threads spin for about a tenth of a second after a call, and would slow down whatever comes next.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    const double peak =
        seconds_of([&] { run_on_threads(threads, [&](int) { run_fma_loop(kernel, type, rounds, classic.a.data); }); });
    if (run > 0) std::printf("%.6f %.6f %.6f\n", kernels, openblas, peak);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 8) throw std::invalid_argument("usage: bench_cpu_gemm KERNEL TYPE M K N THREADS RUNS [STRASSEN_LEVELS]");
    compare({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
