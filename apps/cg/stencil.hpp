// The arithmetic of conjugate gradients on one peer's strip of the grid. Shared with device code, so it keeps to C++17.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define CG_ON_BOTH_SIDES __host__ __device__
#else
#define CG_ON_BOTH_SIDES
#endif

namespace cg {

/// The strip's vectors, row by row, in the memory of whatever computes on them. Each step does one point's work, and
/// returns its term of a sum.
struct Strip {
  std::int64_t points;
  std::int64_t width;
  double* x;
  double* r;
  /// The search direction. The row before its first and the row after its last are the neighbours', or zero.
  double* p;
  double* q;
};

/// q = A p for the five-point Laplacian, summing p . q.
struct Apply {
  CG_ON_BOTH_SIDES double operator()(const Strip& strip, std::int64_t at) const {
    const double* const p = strip.p + at;
    const std::int64_t col = at % strip.width;
    strip.q[at] =
        4 * p[0] - p[-strip.width] - p[strip.width] - (col > 0 ? p[-1] : 0) - (col + 1 < strip.width ? p[1] : 0);
    return p[0] * strip.q[at];
  }
};

/// Moves x along p, summing r . r.
struct Advance {
  double alpha;

  CG_ON_BOTH_SIDES double operator()(const Strip& strip, std::int64_t at) const {
    strip.x[at] += alpha * strip.p[at];
    strip.r[at] -= alpha * strip.q[at];
    return strip.r[at] * strip.r[at];
  }
};

/// Makes the next direction.
struct Turn {
  double beta;

  CG_ON_BOTH_SIDES double operator()(const Strip& strip, std::int64_t at) const {
    strip.p[at] = strip.r[at] + beta * strip.p[at];
    return 0;
  }
};

/// A GPU leaves this many partial sums, and the host adds them in order, so that a job repeats bit for bit.
inline constexpr int partial_sums = 1024;

/// Launches a step over every point, on a cudaStream_t. Defined in sweep.cu, for the three steps above.
template <class Step>
void launch_sweep(const Strip& strip, Step step, double* sums, void* stream);

}  // namespace cg
