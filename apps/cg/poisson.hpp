// Conjugate gradients for a Poisson problem on the unit square, whose solution is known.
#pragma once

#include <bsp/bsp.hpp>
#include <bsp/kernels/device.hpp>

namespace cg {

struct PoissonOutcome {
  int iterations = 0;
  /// The residual that the recurrence carries. It goes on shrinking after rounding has stopped the true one.
  double residual = 0;
  double true_residual = 0;
  /// The largest difference from the known solution.
  double error = 0;
  /// Some iterations, and their residuals.
  std::vector<std::pair<double, double>> history;

  auto fields() { return std::tie(iterations, residual, true_residual, error, history); }
};

/// Solves the problem on a grid of `size` x `size` inner points, in the job's loop, and writes this peer's rows of it.
/// Every peer must call it.
PoissonOutcome solve_poisson(bsp::Peer& peer, bsp::kernels::Device& device, std::size_t size, double tolerance,
                             int limit, const bsp::MatrixOutput& solution);

}  // namespace cg
