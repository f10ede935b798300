/// \file
/// Factorisations of small dense matrices on the host, through the LAPACK in OpenBLAS.
///
/// The first call loads OpenBLAS. A call throws std::runtime_error if LAPACK fails, and std::length_error if a size
/// does not fit its 32-bit integers. Threads may make calls at once, on different matrices.
#pragma once

#include <cstddef>
#include <span>
#include <tuple>
#include <vector>

#include <bsp/core/matrix_ref.hpp>

namespace bsp::kernels {

/// A row-major matrix of doubles that owns its entries. It can be sent, and named as state in Peer::rounds().
struct Dense {
  /// Makes a matrix of no rows and no columns.
  Dense() = default;
  /// Makes a matrix of zeros.
  Dense(std::size_t row_count, std::size_t col_count) : rows(row_count), cols(col_count), values(rows * cols) {}

  /// Returns one entry. The indices are not checked, here or in row().
  double& operator()(std::size_t row, std::size_t col) { return values[row * cols + col]; }
  /// The same for a constant matrix.
  double operator()(std::size_t row, std::size_t col) const { return values[row * cols + col]; }
  /// Returns one row.
  [[nodiscard]] std::span<double> row(std::size_t index) { return {values.data() + index * cols, cols}; }
  /// The same for a constant matrix.
  [[nodiscard]] std::span<const double> row(std::size_t index) const { return {values.data() + index * cols, cols}; }
  /// Refers to all entries, as a Gemm takes them.
  [[nodiscard]] MatrixRef ref() { return {values.data(), rows, cols}; }
  /// The same for a constant matrix.
  [[nodiscard]] ConstMatrixRef ref() const { return {values.data(), rows, cols}; }
  /// Lists the members for bsp's codecs.
  auto fields() { return std::tie(rows, cols, values); }

  /// The number of rows.
  std::size_t rows = 0;
  /// The number of columns.
  std::size_t cols = 0;
  /// The entries, row by row.
  std::vector<double> values;
};

/// Sets how many threads each later call into OpenBLAS uses, in the whole process. No call may be under way.
void set_lapack_threads(int threads);

/// Some eigenvalues of a symmetric matrix, with their eigenvectors.
struct Eigenpairs {
  /// The eigenvalues, largest first.
  std::vector<double> values;
  /// An eigenvector of length 1 in each row.
  Dense vectors;

  /// Lists the members for bsp's codecs.
  auto fields() { return std::tie(values, vectors); }
};

/// Returns the `count` largest eigenpairs of `symmetric`, of which only the upper triangle is read.
Eigenpairs largest_eigenpairs(Dense symmetric, std::size_t count);

/// A square matrix as the product of `left`, the diagonal matrix of `values`, and `right`.
struct Svd {
  /// A left singular vector in each column.
  Dense left;
  /// The singular values, largest first.
  std::vector<double> values;
  /// A right singular vector in each row.
  Dense right;
};

/// Returns the singular value decomposition of a square matrix.
Svd decompose(Dense square);
/// Returns only the singular values of a square matrix, largest first.
std::vector<double> singular_values(Dense square);

/// Replaces the rows of `vectors` by orthonormal ones that span at least the same space. There must be no more rows
/// than columns.
void orthonormalise_rows(Dense& vectors);

/// Adds some rows of [A B] to a QR factorisation of A, by Householder's reflections.
///
/// Both matrices are held transposed. Row j of `factor` is column j of [R Q'B], so it has as many columns as A, and it
/// starts as zeros. Row j of `block` is column j of the new rows, and is overwritten.
void extend_qr(Dense& factor, Dense& block);

/// Solves R X = Q'B for a `factor` from extend_qr(), and returns X transposed. R must have no zero on its diagonal.
Dense solve_qr(const Dense& factor);

}  // namespace bsp::kernels
