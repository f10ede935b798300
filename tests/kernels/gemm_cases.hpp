// One table of products, for every back end and kernel.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include <bsp/kernels/matrix_view.hpp>

namespace gemm_cases {

using bsp::kernels::MatrixView;

struct Case {
  const char* name;
  std::size_t m, k, n;
};

inline constexpr std::array cases{Case{"one", 1, 1, 1},          Case{"tiny", 2, 3, 2},
                                  Case{"ragged", 37, 101, 53},   Case{"tall", 517, 9, 3},
                                  Case{"wide", 3, 9, 517},       Case{"deep", 5, 1031, 7},
                                  Case{"aligned", 128, 64, 128}, Case{"past_a_tile", 131, 35, 133}};

inline constexpr std::size_t border = 4;

/// A matrix inside a border of NaN, which shows any read or write that strays.
template <class T>
class Guarded {
 public:
  /// Rows start on multiples of 16 bytes, as the CUDA kernels need.
  Guarded(std::size_t rows, std::size_t cols)
      : cells_((rows + 2 * border) * stride_for(cols), std::numeric_limits<T>::quiet_NaN()),
        view(MatrixView<T>{cells_.data(), rows + 2 * border, stride_for(cols)}.part({border, border, rows, cols})) {}

  void randomise(unsigned seed) {
    std::mt19937 random(seed);
    for (std::size_t row = 0; row < view.rows; ++row) {
      for (std::size_t col = 0; col < view.cols; ++col)
        view.row(row)[col] = std::uniform_real_distribution<T>(-1, 1)(random);
    }
  }

  [[nodiscard]] std::size_t numbers() const {
    return std::count_if(cells_.begin(), cells_.end(), [](T cell) { return !std::isnan(cell); });
  }

 private:
  static std::size_t stride_for(std::size_t cols) { return (cols + 3) / 4 * 4 + 2 * border; }

  std::vector<T> cells_;

 public:
  MatrixView<T> view;
};

/// Whether `gemm(a, b, c)` matches a plain loop to within rounding at `epsilon`, and touches nothing else.
template <class T, class Gemm>
::testing::AssertionResult multiplies(const Case& shape, const Gemm& gemm,
                                      double epsilon = std::numeric_limits<T>::epsilon()) {
  Guarded<T> a(shape.m, shape.k);
  Guarded<T> b(shape.k, shape.n);
  const Guarded<T> c(shape.m, shape.n);
  a.randomise(1);
  b.randomise(2);
  gemm(a.view.readable(), b.view.readable(), c.view);
  for (std::size_t row = 0; row < shape.m; ++row) {
    for (std::size_t col = 0; col < shape.n; ++col) {
      long double sum = 0;
      long double magnitude = 0;
      for (std::size_t inner = 0; inner < shape.k; ++inner) {
        const long double term = static_cast<long double>(a.view.row(row)[inner]) * b.view.row(inner)[col];
        sum += term;
        magnitude += std::abs(term);
      }
      if (!(std::abs(c.view.row(row)[col] - sum) <= static_cast<double>(shape.k + 2) * epsilon * magnitude)) {
        return ::testing::AssertionFailure()
               << shape.name << ": C[" << row << "][" << col << "] is " << c.view.row(row)[col] << ", not " << sum;
      }
    }
  }
  if (c.numbers() != shape.m * shape.n) return ::testing::AssertionFailure() << shape.name << ": wrote outside C";
  return ::testing::AssertionSuccess();
}

}  // namespace gemm_cases
