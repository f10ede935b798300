// Checks of a computed tile. A check fails only on a worst-case bound for rounding and underflow, so a right result
// never fails. docs/matmul.md describes them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <bsp/io/shape.hpp>
#include <bsp/linalg/matmul.hpp>

#include "linalg/product/passes.hpp"
#include "linalg/product/tolerance.hpp"

namespace bsp::linalg::product {

/// Its const members may be called from several threads at once.
class Verifier {
 public:
  using Matrix = ConstMatrixRef;
  using Tile = kernels::Tile;

  /// `place` is where the product of `a` and `b` lies in C. Peers that give one seed draw one x.
  Verifier(const Matrix& a, const Matrix& b, io::Block place, const Tolerance& tolerance, std::uint64_t seed,
           int threads);

  /// Replaces the bounds by others of the same precision, once it is known how the product will be computed.
  void set_tolerance(const Tolerance& tolerance) { tolerance_ = tolerance; }

  /// Returns some rows of B x, over the columns of one panel. The peers each take some, and share them.
  [[nodiscard]] std::vector<Projection> project(io::Range rows, io::Range panel) const;
  /// Keeps all rows of B x for a panel. check_fast() needs them for every tile in it.
  void set_projection(io::Range panel, std::span<const Projection> bx);

  /// Compares each row of C x with A (B x), and recomputes a sample of the entries.
  [[nodiscard]] Findings check_fast(const Tile& tile, const Matrix& c) const;
  /// Recomputes every entry with plain loops.
  [[nodiscard]] Findings check_full(const Tile& tile, const Matrix& c) const;

  /// Returns each row of `partial` times x. `partial` has the columns of `tile`.
  [[nodiscard]] std::vector<Projection> project_partial(const Tile& tile, const Matrix& partial) const;
  /// Checks that `sum` is the sum of `count` partial products, whose project_partial() add up to `expected`.
  [[nodiscard]] Findings check_sum(const Tile& tile, const Matrix& sum, std::span<const Projection> expected,
                                   int count) const;

 private:
  /// The vectors of one panel, in doubles and for single precision also in floats.
  struct Panel {
    Weights<double> x, bx;
    Weights<float> single_x, single_bx;
  };

  /// A row that strays from A (B x) by more than rounding usually makes it, in single precision.
  struct Suspect {
    /// The difference, as a multiple of its bound.
    double excess;
    std::size_t row;
  };

  [[nodiscard]] Weights<double> x_over(io::Range panel) const;
  [[nodiscard]] Tally check_rows(const Tile& tile, io::Range rows, const Matrix& c,
                                 std::vector<Suspect>& suspects) const;
  [[nodiscard]] Tally check_sample(const Tile& tile, const Matrix& c) const;
  [[nodiscard]] Tally check_entries(const Tile& tile, const Matrix& c, const Tile& part) const;
  void check_entry(std::size_t row, std::size_t col, double found, Projection expected, Tally& tally) const;

  Matrix a_;
  Matrix b_;
  io::Block place_;
  Tolerance tolerance_;
  std::uint64_t seed_;
  int threads_;
  /// Random in sign, and from 1/2 to 1 in size, so that no entry's error is scaled away.
  std::vector<double> x_;
  /// By the first column.
  std::map<std::size_t, Panel> panels_;
};

}  // namespace bsp::linalg::product
