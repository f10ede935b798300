#include "kernels/cpu/strassen.hpp"

#include <thread>
#include <vector>

#include <bsp/kernels/strassen_depth.hpp>

#include "kernels/cpu/packed_gemm.hpp"

namespace bsp::kernels::cpu {

namespace {

template <class T>
struct Quarters {
  explicit Quarters(MatrixView<T> whole)
      : top_left(whole.part({0, 0, whole.rows / 2, whole.cols / 2})),
        top_right(whole.part({0, whole.cols / 2, whole.rows / 2, whole.cols / 2})),
        bottom_left(whole.part({whole.rows / 2, 0, whole.rows / 2, whole.cols / 2})),
        bottom_right(whole.part({whole.rows / 2, whole.cols / 2, whole.rows / 2, whole.cols / 2})) {}

  MatrixView<T> top_left, top_right, bottom_left, bottom_right;
};

}  // namespace

void Strassen::operator()(In a, In b, Out c, int depth) {
  if (const std::size_t size = strassen_workspace(a.rows, a.cols, b.cols, depth); size > workspace_size_) {
    workspace_.reset();
    workspace_ = allocate_doubles(workspace_size_ = size);
  }
  multiply(a, b, c, depth, workspace_.get());
}

template <class Work>
void Strassen::for_each_row(std::size_t rows, Work work) const {
  const auto share = [&](std::size_t thread) {
    for (std::size_t row = rows * thread / threads_; row < rows * (thread + 1) / threads_; ++row) work(row);
  };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads_; ++thread) others.emplace_back(share, thread);
  share(0);
}

template <class Operation>
void Strassen::combine(Out result, In left, Operation operation, In right) const {
  for_each_row(result.rows, [&](std::size_t row) {
#pragma GCC ivdep
    for (std::size_t col = 0; col < result.cols; ++col)
      result.row(row)[col] = operation(left.row(row)[col], right.row(row)[col]);
  });
}

/// An odd last row, column or inner index is peeled off, and done the classic way.
void Strassen::multiply(In a, In b, Out c, int depth, double* workspace) const {
  if (depth == 0) return classic_(a, b, c, false);
  const std::size_t m = a.rows / 2 * 2;
  const std::size_t k = a.cols / 2 * 2;
  const std::size_t n = b.cols / 2 * 2;
  multiply_even(a.part({0, 0, m, k}), b.part({0, 0, k, n}), c.part({0, 0, m, n}), depth, workspace);
  if (k != a.cols) classic_(a.part({0, k, m, 1}), b.part({k, 0, 1, n}), c.part({0, 0, m, n}), true);
  if (n != b.cols) classic_(a.part({0, 0, m, a.cols}), b.part({0, n, b.rows, 1}), c.part({0, n, m, 1}), false);
  if (m != a.rows) classic_(a.part({m, 0, 1, a.cols}), b, c.part({m, 0, 1, c.cols}), false);
}

void Strassen::multiply_even(In a, In b, Out c, int depth, double* workspace) const {
  const auto [a11, a12, a21, a22] = Quarters(a);
  const auto [b11, b12, b21, b22] = Quarters(b);
  const Quarters parts(c);
  const auto [c11, c12, c21, c22] = parts;
  // s holds sums of A's quarters, and later a product. t holds sums of B's.
  const Out s{workspace, a11.rows, a11.cols};
  const Out p1{workspace, c11.rows, c11.cols};
  const Out t{workspace + a11.rows * std::max(a11.cols, c11.cols), b11.rows, b11.cols};
  const auto product = [&](Out result, In left, In right) {
    multiply(left, right, result, depth - 1, t.data + t.rows * t.cols);
  };
  constexpr std::plus plus;
  constexpr std::minus minus;

  combine(s, a11, minus, a21);
  combine(t, b22, minus, b12);
  product(c21, s.readable(), t.readable());
  combine(s, a21, plus, a22);
  combine(t, b12, minus, b11);
  product(c22, s.readable(), t.readable());
  combine(s, s.readable(), minus, a11);
  combine(t, b22, minus, t.readable());
  product(c12, s.readable(), t.readable());
  combine(s, a12, minus, s.readable());
  product(c11, s.readable(), b22);
  product(p1, a11, b11);
  // Five sums in one pass, since memory is what they cost.
  for_each_row(p1.rows, [&](std::size_t row) {
#pragma GCC ivdep
    for (std::size_t col = 0; col < p1.cols; ++col) {
      const double common = p1.row(row)[col] + parts.top_right.row(row)[col];
      const double fifth = parts.bottom_right.row(row)[col];
      parts.top_right.row(row)[col] = common + fifth + parts.top_left.row(row)[col];
      parts.bottom_right.row(row)[col] = (parts.bottom_left.row(row)[col] += common) + fifth;
    }
  });
  combine(t, t.readable(), minus, b21);
  product(c11, a22, t.readable());
  combine(c21, c21.readable(), minus, c11.readable());
  product(c11, a12, b21);
  combine(c11, p1.readable(), plus, c11.readable());
}

}  // namespace bsp::kernels::cpu
