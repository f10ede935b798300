#pragma once

#include "linalg/solvers/triangle.hpp"

namespace bsp::linalg {

/// Fills in the unknowns of a `solution` whose rank is not full, and whose other members are set. `scaled` is the R of
/// `factor`, transposed, with each row divided by its entry in `lengths`.
void solve_for_shortest(const Dense& factor, const Dense& scaled, std::vector<double> lengths,
                        TriangleSolution& solution);

}  // namespace bsp::linalg
