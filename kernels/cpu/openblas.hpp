#pragma once

#include <climits>
#include <string>

#include <bsp/kernels/matrix_view.hpp>

namespace bsp::kernels::cpu {

/// OpenBLAS before 0.3.25 takes some newer processors for a Prescott, and runs SSE3 kernels on them. This selects
/// the kernels that the processor can run, unless the user has chosen with OPENBLAS_CORETYPE.
void correct_kernel_choice();

void set_threads(int threads);

/// Such as "OpenBLAS 0.3.21, Zen kernels".
std::string describe_openblas();

/// c = a b, or c += a b. OpenBLAS takes 32-bit sizes, so a product with any above `most` is cut into several.
template <class T>
void gemm(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, bool accumulate, std::size_t most = INT_MAX);

}  // namespace bsp::kernels::cpu
