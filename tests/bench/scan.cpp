// bench_scan bare|checked FILE.rows: sums the values of a mapped file, and prints the seconds that took.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <string_view>

#include <bsp/io/matrix.hpp>

#include "io/mapped_file.hpp"

namespace {

/// Adds the bits as integers, which the compiler turns into vector instructions.
std::uint64_t sum(std::span<const std::byte> bytes) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(bytes.data());
  return std::accumulate(words, words + bytes.size() / sizeof *words, std::uint64_t{0});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto start = std::chrono::steady_clock::now();
  std::uint64_t total = 0;
  if (std::string_view(argv[1]) == "bare") {
    total = sum(bsp::io::MappedFile(argv[2]).bytes());
  } else {
    const bsp::io::Matrix matrix = bsp::io::read_matrix(argv[2]);
    for (std::size_t row = 0; row < matrix.shape().rows; ++row) total += sum(std::as_bytes(matrix.row(row)));
  }
  std::printf("%.9f %lu\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), total);
}
