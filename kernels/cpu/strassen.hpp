#pragma once

#include <functional>
#include <memory>

#include <bsp/kernels/matrix_view.hpp>

namespace bsp::kernels::cpu {

/// Winograd's form of Strassen's recursion: seven half-size products and fifteen sums, in two temporaries a level.
class Strassen {
 public:
  using In = MatrixView<const double>;
  using Out = MatrixView<double>;
  /// c = a b, or c += a b.
  using Gemm = std::function<void(In a, In b, Out c, bool accumulate)>;

  Strassen(Gemm classic, int threads) : classic_(std::move(classic)), threads_(threads) {}

  /// c = a b, for any shapes.
  void operator()(In a, In b, Out c, int depth);

 private:
  void multiply(In a, In b, Out c, int depth, double* workspace) const;
  void multiply_even(In a, In b, Out c, int depth, double* workspace) const;
  /// Calls `work` on each row, on all threads.
  template <class Work>
  void for_each_row(std::size_t rows, Work work) const;
  template <class Operation>
  void combine(Out result, In left, Operation operation, In right) const;

  Gemm classic_;
  int threads_;
  std::shared_ptr<double> workspace_;
  std::size_t workspace_size_ = 0;
};

}  // namespace bsp::kernels::cpu
