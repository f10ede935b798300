#pragma once

#include <bsp/linalg/context.hpp>

namespace bsp::linalg {

/// Returns A B, or A B' if `transposes_b` is set.
Dense multiplied(kernels::Device& device, const Dense& a, const Dense& b, bool transposes_b = false);

/// Returns the residual that PcaResult describes. Each row of `images` is the matrix times that row of the vectors.
double eigen_residual(const kernels::Eigenpairs& pairs, const Dense& images, std::size_t count,
                      const std::vector<double>& deviations);

/// Returns infinity if no value is above zero.
double least_above_zero(const std::vector<double>& values);

/// Returns the standard deviation that the scores along `vector` would have if the columns, with these `deviations`,
/// all pulled the same way. The rounding error of its variance is a multiple of the square of that.
double reach_of(std::span<const double> vector, const std::vector<double>& deviations);

/// The small steps of a block Lanczos iteration with thick restarts, which finds the largest eigenpairs of a symmetric
/// matrix that is known only by its products. All vectors are rows.
///
/// Each iteration adds a block to an orthonormal basis, and takes the best approximations that the basis holds. The
/// next block is made from their residuals.
struct Lanczos {
  /// Returns the first block, which is random.
  static Dense first_block(std::size_t rows, std::size_t cols, std::uint64_t seed);

  /// Adds `block` to the basis, where `product` is the matrix times it. Returns the best pairs so far, as many as the
  /// block has rows, and sets `product` to their images. The basis shrinks if one more block would take it past
  /// `most_rows`, which must be at least two blocks.
  kernels::Eigenpairs add(kernels::Device& device, const Dense& block, Dense& product, std::size_t most_rows);

  /// Returns the next block, from the `pairs` and the `pair_images` that add() has given.
  [[nodiscard]] Dense next_block(kernels::Device& device, const kernels::Eigenpairs& pairs, Dense pair_images) const;

  auto fields() { return std::tie(basis, images); }

  Dense basis;
  /// The matrix times each row of the basis.
  Dense images;
};

}  // namespace bsp::linalg
