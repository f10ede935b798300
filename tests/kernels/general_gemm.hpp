// Seeded cases of the general product: any types, strides, transposes, alpha and beta, on the host or the device.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include <bsp/core/convert.hpp>
#include <bsp/kernels/device.hpp>

namespace gemm_cases {

/// A matrix of small whole numbers, so that every type holds them and every order of summation is exact.
/// NaN, or 99 in an integer type, fills the gaps between its rows.
class Operand {
 public:
  Operand(bsp::kernels::Device& device, std::mt19937& random, std::size_t rows, std::size_t cols, bsp::ElementType type,
          bool is_unset = false)
      : values(rows * cols, NAN) {
    if (!is_unset) std::ranges::generate(values, [&] { return static_cast<double>(random() % 7) - 3; });
    const bool by_columns = random() % 3 == 0;
    const std::size_t lines = by_columns ? cols : rows;
    const std::size_t length = by_columns ? rows : cols;
    const std::size_t stride = length + (random() % 2 == 0 ? 4 - length % 4 : random() % 3);
    bytes_.resize(lines * stride * size_of(type));
    whole_ = {bytes_.data(), type, lines, stride};
    const std::vector<double> filler(lines * stride, is_integer(type) ? 99 : NAN);
    bsp::convert({filler.data(), lines, stride}, whole_);
    host_ = by_columns ? whole_.part(0, 0, lines, length).transposed() : whole_.part(0, 0, lines, length);
    bsp::convert({values.data(), rows, cols}, host_);
    matrix = host_;
    if ((type != bsp::ElementType::f64 && type != bsp::ElementType::f32) || random() % 3 != 0) return;
    on_device_ = device.allocate<std::byte>(bytes_.size());
    on_device_.write(0, bytes_);
    matrix.data = on_device_.data();
    matrix.on_device = true;
  }

  /// Returns the entries as they are now, and how many cells hold numbers, gaps included.
  std::pair<std::vector<double>, std::size_t> read() {
    if (matrix.on_device) on_device_.read(0, bytes_);
    std::vector<double> entries(values.size());
    bsp::convert(host_, {entries.data(), host_.rows, host_.cols});
    std::vector<double> cells(whole_.rows * whole_.cols);
    bsp::convert(whole_, {cells.data(), whole_.rows, whole_.cols});
    return {entries, std::ranges::count_if(cells, [](double cell) { return !std::isnan(cell); })};
  }

  std::vector<double> values;
  bsp::MatrixRef matrix;

 private:
  std::vector<std::byte> bytes_;
  bsp::MatrixRef whole_;
  bsp::MatrixRef host_;
  bsp::kernels::DeviceBuffer<std::byte> on_device_;
};

/// Whether the product that `seed` draws for `shape` equals a plain loop's, and touches nothing outside C.
inline ::testing::AssertionResult multiplies_in_general(bsp::kernels::Device& device, bsp::kernels::GemmShape shape,
                                                        unsigned seed, bsp::kernels::GemmOptions options = {}) {
  using enum bsp::ElementType;
  std::mt19937 random(seed);
  const std::array types{f64, f64, f32, f32, f32, f16, bf16, i8, i64};
  const auto [m, k, n] = shape;
  const double alpha = std::array{1.0, 1.0, -0.5, 2.0}[random() % 4];
  const double beta = std::array{0.0, 0.0, 1.0, -3.0}[random() % 4];
  const Operand a(device, random, m, k, types[random() % types.size()]);
  const Operand b(device, random, k, n, types[random() % types.size()]);
  Operand c(device, random, m, n, random() % 2 == 0 ? f64 : f32, beta == 0);
  if (random() % 5 == 0) options.precision = bsp::kernels::Precision::f32;
  device.gemm({a.matrix, b.matrix, c.matrix, alpha, beta, options});

  const auto [found, numbers] = c.read();
  for (std::size_t entry = 0; entry < m * n; ++entry) {
    const double* const left = a.values.data() + entry / n * k;
    const double* const right = b.values.data();
    double sum = 0;
    for (std::size_t inner = 0; inner < k; ++inner) sum += left[inner] * right[inner * n + entry % n];
    const double expected = alpha * sum + (beta == 0 ? 0 : beta * c.values[entry]);
    if (found[entry] != expected) {
      return ::testing::AssertionFailure() << m << " x " << k << " x " << n << ", seed " << seed << ": C[" << entry / n
                                           << "][" << entry % n << "] is " << found[entry] << ", not " << expected;
    }
  }
  if (numbers != m * n) return ::testing::AssertionFailure() << "seed " << seed << " wrote outside C";
  return ::testing::AssertionSuccess();
}

/// Returns a shape whose sides are mostly awkward, and now and then zero.
inline bsp::kernels::GemmShape shape_for(unsigned seed, std::size_t longest_side) {
  std::mt19937 random(seed);
  const auto side = [&] { return random() % (random() % 4 == 0 ? 8 : longest_side); };
  return {side(), side(), side()};
}

}  // namespace gemm_cases
