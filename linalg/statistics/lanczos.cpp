#include "linalg/statistics/lanczos.hpp"

#include <cmath>

#include "linalg/loops.hpp"
#include "linalg/rows.hpp"

namespace bsp::linalg {
namespace {

void append_rows(Dense& to, const Dense& more, std::size_t most_rows) {
  to.values.reserve(most_rows * more.cols);
  to.values.insert(to.values.end(), more.values.begin(), more.values.end());
  to.rows += more.rows;
  to.cols = more.cols;
}

Dense first_rows(const Dense& matrix, std::size_t count) {
  Dense rows(count, matrix.cols);
  std::copy_n(matrix.values.begin(), rows.values.size(), rows.values.begin());
  return rows;
}

}  // namespace

Dense multiplied(kernels::Device& device, const Dense& a, const Dense& b, bool transposes_b) {
  const ConstMatrixRef right = transposes_b ? b.ref().transposed() : b.ref();
  Dense product(a.rows, right.cols);
  device.gemm({.a = a.ref(), .b = right, .c = product.ref()});
  return product;
}

double eigen_residual(const kernels::Eigenpairs& pairs, const Dense& images, std::size_t count,
                      const std::vector<double>& deviations) {
  const double least_deviation = least_above_zero(deviations);
  double largest = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const double reach = std::max(least_deviation, reach_of(pairs.vectors.row(index), deviations));
    std::vector<double> gap(images.row(index).begin(), images.row(index).end());
    add_multiple(pairs.vectors.row(index), gap, -pairs.values[index]);
    for (std::size_t col = 0; col < gap.size(); ++col)
      gap[col] *= deviations[col] > reach ? reach / deviations[col] : 1;
    const double residual = length_of(gap) / std::max(pairs.values[index], 1e-8 * reach * reach);
    if (!(residual <= largest)) largest = std::isnan(residual) ? HUGE_VAL : residual;
  }
  return largest;
}

double least_above_zero(const std::vector<double>& values) {
  double least = HUGE_VAL;
  for (const double value : values) least = value > 0 ? std::min(least, value) : least;
  return least;
}

double reach_of(std::span<const double> vector, const std::vector<double>& deviations) {
  double reach = 0;
  for (std::size_t col = 0; col < vector.size(); ++col) reach += std::abs(vector[col]) * deviations[col];
  return reach;
}

Dense Lanczos::first_block(std::size_t rows, std::size_t cols, std::uint64_t seed) {
  Dense block(rows, cols);
  block.values = random_weights(rows * cols, seed);
  kernels::orthonormalise_rows(block);
  return block;
}

kernels::Eigenpairs Lanczos::add(kernels::Device& device, const Dense& block, Dense& product, std::size_t most_rows) {
  append_rows(basis, block, most_rows);
  append_rows(images, product, most_rows);
  const bool restarts = basis.rows + block.rows > most_rows;
  const std::size_t kept = restarts ? std::max(block.rows, most_rows / 3) : block.rows;
  kernels::Eigenpairs pairs = kernels::largest_eigenpairs(multiplied(device, basis, images, true), kept);
  product = multiplied(device, pairs.vectors, images);
  pairs.vectors = multiplied(device, pairs.vectors, basis);
  if (!restarts) return pairs;
  basis = pairs.vectors;
  images = product;
  product = first_rows(images, block.rows);
  pairs.vectors = first_rows(basis, block.rows);
  pairs.values.resize(block.rows);
  return pairs;
}

Dense Lanczos::next_block(kernels::Device& device, const kernels::Eigenpairs& pairs, Dense pair_images) const {
  Dense block = std::move(pair_images);
  for (std::size_t row = 0; row < block.rows; ++row) {
    add_multiple(pairs.vectors.row(row), block.row(row), -pairs.values[row]);
    // A pair that is exact leaves nothing to go on, so any new direction will do.
    if (normalise(block.row(row)) == 0)
      std::ranges::copy(random_weights(block.cols, basis.rows + row), block.row(row).begin());
  }
  // Residuals that are nearly dependent come out of one turn with a part along the basis again.
  for (int turn = 0; turn < 3; ++turn) {
    const Dense along = multiplied(device, block, basis, true);
    device.gemm({.a = along.ref(), .b = basis.ref(), .c = block.ref(), .alpha = -1, .beta = 1});
    kernels::orthonormalise_rows(block);
  }
  return block;
}

}  // namespace bsp::linalg
