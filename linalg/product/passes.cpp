#include "linalg/product/passes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <bsp/core/convert.hpp>
#include <bsp/core/thread_pool.hpp>

#include "linalg/vectorised.hpp"

namespace bsp::linalg::product {
namespace {

/// A piece of a matrix as rows of T.
template <class T>
struct Piece {
  const T* data;
  std::size_t rows, cols, stride;
  /// Where its first entry lies in the matrix.
  std::size_t row, col;
};

/// Returns `part` as rows of T: where it lies, or else converted into `copy`.
template <class T>
Piece<T> piece_of(const ConstMatrixRef& part, std::vector<T>& copy, std::size_t row = 0, std::size_t col = 0) {
  if (part.has_rows_of(element_type_of<T>))
    return {static_cast<const T*>(part.data), part.rows, part.cols, part.stride, row, col};
  copy.resize(std::max(copy.size(), part.rows * part.cols));
  convert(part, {copy.data(), part.rows, part.cols});
  return {copy.data(), part.rows, part.cols, part.cols, row, col};
}

constexpr std::size_t most_piece_cols = 2048;

/// Calls `visit` with pieces that cover `matrix`. A converted piece is small enough to stay in the cache.
template <class T, class Visit>
void for_each_piece(const ConstMatrixRef& matrix, Visit visit) {
  // Long rows are read one after the other, which is the order that memory delivers fastest.
  const std::size_t most_rows =
      matrix.by_columns ? 32 : std::max<std::size_t>(1, 2 * most_piece_cols / (matrix.cols + 1));
  std::vector<T> copy;
  for (std::size_t row = 0; row < matrix.rows; row += most_rows) {
    for (std::size_t col = 0; col < matrix.cols; col += most_piece_cols) {
      const auto part =
          matrix.part(row, col, std::min(most_rows, matrix.rows - row), std::min(most_piece_cols, matrix.cols - col));
      visit(piece_of(part, copy, row, col));
    }
  }
}

/// 32 bytes suit both AVX2 and AVX-512. These passes are limited by memory, and would gain nothing from wider vectors.
template <class T>
using Vector [[gnu::vector_size(32), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;

/// The running sums of one row. Four vectors of each hide the latency of an addition.
template <class T>
struct Sums {
  static constexpr std::size_t lanes = 32 / sizeof(T);
  static constexpr std::size_t vectors = 4;

  [[gnu::always_inline]] static T total(const Vector<T> (&sums)[vectors]) {
    const Vector<T> all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    const T low = (all[0] + all[1]) + (all[2] + all[3]);
    if constexpr (lanes == 8) return low + ((all[4] + all[5]) + (all[6] + all[7]));
    return low;
  }

  Vector<T> value[vectors] = {};
  Vector<T> magnitude[vectors] = {};
};

/// Adds a piece's share to the projection of each of its rows. Without magnitudes, it sums squares in their place.
template <bool has_magnitudes, class T>
[[gnu::always_inline]] inline void project_piece(const Piece<T>& piece, const Weights<T>& weights, T floor,
                                                 Projection* out) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
  constexpr std::size_t lanes = Sums<T>::lanes;
  constexpr std::size_t step = Sums<T>::vectors * lanes;
  const T* const values = weights.values.data() + piece.col;
  const T* const magnitudes = has_magnitudes ? weights.magnitudes.data() + piece.col : values;
  for (std::size_t row = 0; row < piece.rows; ++row) {
    const T* const entries = piece.data + row * piece.stride;
    Sums<T> sums;
    std::size_t col = 0;
    for (; col + step <= piece.cols; col += step) {
#pragma GCC unroll 4
      for (std::size_t part = 0; part < Sums<T>::vectors; ++part) {
        const std::size_t at = col + part * lanes;
        const Vector<T> entry = *reinterpret_cast<const Vector<T>*>(entries + at);
        const Vector<T> size =
            reinterpret_cast<Vector<T>>(reinterpret_cast<Vector<Bits>>(entry) & std::numeric_limits<Bits>::max()) +
            floor;
        sums.value[part] += entry * *reinterpret_cast<const Vector<T>*>(values + at);
        sums.magnitude[part] += size * (has_magnitudes ? *reinterpret_cast<const Vector<T>*>(magnitudes + at) : size);
      }
    }
    Projection total{Sums<T>::total(sums.value), Sums<T>::total(sums.magnitude)};
    for (; col < piece.cols; ++col) {
      const double size = std::abs(entries[col]) + floor;
      total.value += static_cast<double>(entries[col]) * values[col];
      total.magnitude += size * (has_magnitudes ? magnitudes[col] : size);
    }
    out[piece.row + row].value += total.value;
    out[piece.row + row].magnitude += total.magnitude;
  }
}

FOR_EACH_INSTRUCTION_SET void project_floats(const Piece<float>& piece, const Weights<float>& weights, float floor,
                                             Projection* out) {
  project_piece<true>(piece, weights, floor, out);
}

FOR_EACH_INSTRUCTION_SET void project_doubles(const Piece<double>& piece, const Weights<double>& weights, double floor,
                                              Projection* out) {
  project_piece<true>(piece, weights, floor, out);
}

FOR_EACH_INSTRUCTION_SET void project_squares(const Piece<double>& piece, const Weights<double>& weights, double floor,
                                              Projection* out) {
  project_piece<false>(piece, weights, floor, out);
}

FOR_EACH_INSTRUCTION_SET void add_squares_by_column(const Piece<double>& piece, double* __restrict sums) {
  for (std::size_t row = 0; row < piece.rows; ++row) {
    const double* const entries = piece.data + row * piece.stride;
    for (std::size_t col = 0; col < piece.cols; ++col) sums[piece.col + col] += entries[col] * entries[col];
  }
}

/// Adds the products of `a` and `b` to `values` and `magnitudes`, whose rows are b.cols long.
FOR_EACH_INSTRUCTION_SET void multiply_pieces(const Piece<double>& a, const Piece<double>& b, double floor,
                                              double* __restrict values, double* __restrict magnitudes) {
  for (std::size_t row = 0; row < a.rows; ++row, values += b.cols, magnitudes += b.cols) {
    for (std::size_t inner = 0; inner < a.cols; ++inner) {
      const double left = a.data[row * a.stride + inner];
      const double* const right = b.data + inner * b.stride;
      for (std::size_t col = 0; col < b.cols; ++col) {
        values[col] += left * right[col];
        magnitudes[col] += (std::abs(left) + floor) * (std::abs(right[col]) + floor);
      }
    }
  }
}

template <class T, class Project>
std::vector<Projection> project_all(const ConstMatrixRef& matrix, const Weights<T>& weights, T floor, Project project) {
  std::vector<Projection> rows(matrix.rows);
  for_each_piece<T>(matrix, [&](const Piece<T>& piece) { project(piece, weights, floor, rows.data()); });
  return rows;
}

/// Returns the squared length of each row, and reads the matrix in the order that it lies in memory.
std::vector<double> squared_lengths(const ConstMatrixRef& matrix, const Weights<double>& zeros) {
  std::vector<double> squares(matrix.rows);
  if (matrix.by_columns) {
    for_each_piece<double>(matrix.transposed(),
                           [&](const auto& piece) { add_squares_by_column(piece, squares.data()); });
  } else {
    std::ranges::transform(project_all(matrix, zeros, 0.0, project_squares), squares.begin(), &Projection::magnitude);
  }
  return squares;
}

}  // namespace

std::vector<Projection> project_rows(const ConstMatrixRef& matrix, const Weights<double>& weights, double floor) {
  return project_all(matrix, weights, floor, project_doubles);
}

std::vector<Projection> project_rows(const ConstMatrixRef& matrix, const Weights<float>& weights, float floor) {
  return project_all(matrix, weights, floor, project_floats);
}

std::vector<Projection> project_rows_with_lengths(const ConstMatrixRef& matrix, const Weights<double>& weights,
                                                  double floor) {
  std::vector<Projection> rows = project_all(matrix, weights, floor, project_squares);
  for (Projection& row : rows) row.magnitude = std::sqrt(row.magnitude);
  return rows;
}

double longest_row(const ConstMatrixRef& matrix, int threads) {
  const std::size_t step = matrix.by_columns ? most_piece_cols : 256;
  const Weights<double> zeros{std::vector<double>(matrix.by_columns ? 0 : matrix.cols), {}};
  std::vector<double> longest(static_cast<std::size_t>(threads));
  share_tasks(threads, (matrix.rows + step - 1) / step, [&](std::size_t task, int thread) {
    const auto rows = matrix.part(task * step, 0, std::min(step, matrix.rows - task * step), matrix.cols);
    for (const double square : squared_lengths(rows, zeros))
      longest[thread] = std::isnan(square) ? HUGE_VAL : std::max(longest[thread], square);
  });
  return std::sqrt(std::ranges::max(longest));
}

std::vector<Projection> recompute(const ConstMatrixRef& a, const ConstMatrixRef& b, double floor) {
  constexpr std::size_t most_cols = 256;
  constexpr std::size_t most_depth = 128;
  std::vector<Projection> entries(a.rows * b.cols);
  std::vector<double> left;
  std::vector<double> right;
  for (std::size_t first = 0; first < b.cols; first += most_cols) {
    const std::size_t cols = std::min(most_cols, b.cols - first);
    std::vector<double> values(a.rows * cols);
    std::vector<double> magnitudes(values.size());
    for (std::size_t inner = 0; inner < a.cols; inner += most_depth) {
      const std::size_t depth = std::min(most_depth, a.cols - inner);
      multiply_pieces(piece_of(a.part(0, inner, a.rows, depth), left),
                      piece_of(b.part(inner, first, depth, cols), right), floor, values.data(), magnitudes.data());
    }
    for (std::size_t index = 0; index < values.size(); ++index)
      entries[index / cols * b.cols + first + index % cols] = {values[index], magnitudes[index]};
  }
  return entries;
}

}  // namespace bsp::linalg::product
