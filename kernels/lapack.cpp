// LAPACK keeps a matrix column by column, so it sees the transpose of every Dense here.
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>
#include <type_traits>

#include <bsp/kernels/lapack.hpp>

#include "kernels/cpu/blas_module.hpp"
#include "kernels/module.hpp"

namespace bsp::kernels {
namespace {

const core::Library& openblas() {
  static const core::Library library = [] {
    const core::Library module(module_path("blas"));
    module.symbol<const cpu::BlasModule>("bsp_blas_module")->choose_kernels();
    return module;
  }();
  return library;
}

/// Turns a C++ value into what Fortran takes, which is the address of a value that lasts for the call.
template <class T>
struct FortranArgument {
  T value;
  [[nodiscard]] const void* address() const {
    if constexpr (std::is_pointer_v<T>) {
      return value;
    } else {
      return &value;
    }
  }
};

template <class T>
auto for_fortran(T value) {
  if constexpr (std::is_same_v<T, std::size_t>) {
    if (value > INT_MAX) throw std::length_error("a matrix is too large for LAPACK");
    return FortranArgument<int>{static_cast<int>(value)};
  } else {
    return FortranArgument<T>{value};
  }
}

/// Calls a routine whose last argument is its status. Fortran also expects the length of each letter among the
/// arguments, after them all. No routine here has more than three letters, and lengths that are left over do no harm.
template <class... Arguments>
void call_lapack(const char* name, Arguments... arguments) {
  using Length = std::size_t;
  using Routine = void(decltype(for_fortran(arguments).address())..., int*, Length, Length, Length);
  int status = 0;
  openblas().symbol<Routine>(name)(for_fortran(arguments).address()..., &status, 1, 1, 1);
  if (status != 0) throw std::runtime_error(fmt::format("LAPACK's {} failed with status {}", name, status));
}

/// Calls `routine(work, size)` once to ask for the size of its workspace, and again with that workspace.
template <class Routine>
void with_workspace(Routine routine) {
  double wanted = 0;
  routine(&wanted, -1);
  std::vector<double> work(std::max<std::size_t>(1, static_cast<std::size_t>(wanted)));
  routine(work.data(), work.size());
}

Svd run_svd(Dense& square, bool wants_vectors) {
  const std::size_t size = square.rows;
  const std::size_t side = wants_vectors ? size : 0;
  Svd svd{{side, side}, std::vector<double>(size), {side, side}};
  if (size == 0) return svd;
  std::vector<int> integers(8 * size);
  with_workspace([&](double* work, auto work_size) {
    call_lapack("dgesdd_", wants_vectors ? 'A' : 'N', size, size, square.values.data(), size, svd.values.data(),
                svd.right.values.data(), size, svd.left.values.data(), size, work, work_size, integers.data());
  });
  return svd;
}

/// Returns the pairs smallest first. LAPACK can select some by their rank, but then loses pairs where the cut falls
/// among equal eigenvalues. The QR algorithm is several times slower than the other, and is the one that copes with a
/// matrix that `is_steep`, whose diagonal spans more digits than a double has.
Eigenpairs all_eigenpairs(Dense symmetric, bool is_steep) {
  const std::size_t size = symmetric.rows;
  std::vector<double> values(size);
  if (is_steep) {
    with_workspace([&](double* work, auto work_size) {
      call_lapack("dsyev_", 'V', 'L', size, symmetric.values.data(), size, values.data(), work, work_size);
    });
    return {std::move(values), std::move(symmetric)};
  }
  Dense vectors(size, size);
  std::vector<int> support(2 * size);
  std::vector<int> integers(10 * size);
  int found = 0;
  with_workspace([&](double* work, auto work_size) {
    call_lapack("dsyevr_", 'V', 'A', 'L', size, symmetric.values.data(), size, 0.0, 0.0, 0, 0, 0.0, &found,
                values.data(), vectors.values.data(), size, support.data(), work, work_size, integers.data(),
                integers.size());
  });
  return {std::move(values), std::move(vectors)};
}

}  // namespace

void set_lapack_threads(int threads) { openblas().symbol<const cpu::BlasModule>("bsp_blas_module")->start(threads); }

Eigenpairs largest_eigenpairs(Dense symmetric, std::size_t count) {
  const std::size_t size = symmetric.rows;
  if (count > size) throw std::invalid_argument("a matrix has no more eigenvalues than rows");
  if (count == 0) return {{}, {0, size}};
  // The small eigenvalues of a matrix whose rows differ widely in scale keep their digits if the large rows come first.
  const auto diagonal = [&](std::size_t index) { return std::abs(symmetric(index, index)); };
  std::vector<std::size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, diagonal);
  const bool is_steep = std::ranges::any_of(order, [&](std::size_t index) {
    return diagonal(index) > 0 && diagonal(index) < 1e-15 * diagonal(order.front());
  });
  Dense sorted(size, size);
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t col = row; col < size; ++col)
      sorted(row, col) = symmetric(std::min(order[row], order[col]), std::max(order[row], order[col]));
  }
  symmetric = {};
  const Eigenpairs all = all_eigenpairs(std::move(sorted), is_steep);
  Eigenpairs largest{std::vector<double>(count), {count, size}};
  for (std::size_t index = 0; index < count; ++index) {
    largest.values[index] = all.values[size - 1 - index];
    for (std::size_t col = 0; col < size; ++col)
      largest.vectors(index, order[col]) = all.vectors(size - 1 - index, col);
  }
  return largest;
}

Svd decompose(Dense square) { return run_svd(square, true); }
std::vector<double> singular_values(Dense square) { return run_svd(square, false).values; }

void orthonormalise_rows(Dense& vectors) {
  const std::size_t count = vectors.rows;
  const std::size_t length = vectors.cols;
  if (count > length) throw std::invalid_argument("there are more vectors than dimensions");
  if (count == 0) return;
  std::vector<double> factors(count);
  with_workspace([&](double* work, auto work_size) {
    call_lapack("dgeqrf_", length, count, vectors.values.data(), length, factors.data(), work, work_size);
  });
  with_workspace([&](double* work, auto work_size) {
    call_lapack("dorgqr_", length, count, count, vectors.values.data(), length, factors.data(), work, work_size);
  });
}

void extend_qr(Dense& factor, Dense& block) {
  if (block.rows != factor.rows || factor.rows < factor.cols)
    throw std::invalid_argument("a block does not fit its QR factorisation");
  const std::size_t unknowns = factor.cols;
  const std::size_t sides = factor.rows - unknowns;
  const std::size_t rows = block.cols;
  if (rows == 0 || unknowns == 0) return;
  const std::size_t panel = std::min<std::size_t>(unknowns, unknowns < 400 ? 16 : 32);
  std::vector<double> reflections(panel * unknowns);
  std::vector<double> work(panel * std::max(unknowns, sides));
  call_lapack("dtpqrt_", rows, unknowns, 0, panel, factor.values.data(), unknowns, block.values.data(), rows,
              reflections.data(), panel, work.data());
  if (sides == 0) return;
  call_lapack("dtpmqrt_", 'L', 'T', rows, sides, unknowns, 0, panel, block.values.data(), rows, reflections.data(),
              panel, factor.row(unknowns).data(), unknowns, block.row(unknowns).data(), rows, work.data());
}

Dense solve_qr(const Dense& factor) {
  const std::size_t unknowns = factor.cols;
  Dense solution(factor.rows - unknowns, unknowns);
  if (solution.values.empty()) return solution;
  std::copy_n(factor.row(unknowns).data(), solution.values.size(), solution.values.begin());
  call_lapack("dtrtrs_", 'U', 'N', 'N', unknowns, solution.rows, factor.values.data(), unknowns, solution.values.data(),
              unknowns);
  return solution;
}

}  // namespace bsp::kernels
