// Checks of a computed tile. Every tolerance is a worst-case bound on rounding and underflow, for any order of
// summation, so a right result never fails. docs/matmul.md derives them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <bsp/io/shape.hpp>
#include <bsp/kernels/device.hpp>

namespace matmul {

/// The outcome of one kind of check.
struct Tally {
  std::uint64_t checked = 0;
  /// NaN or infinity left these without a finite bound.
  std::uint64_t unchecked = 0;
  std::uint64_t wrong = 0;
  /// Any one entry that is off by more than this would have been seen.
  double sensitivity = 0;
  std::string first_error;

  Tally& operator+=(const Tally& other);
  auto fields() { return std::tie(checked, unchecked, wrong, sensitivity, first_error); }
};

struct Findings {
  /// Of C x against A (B x), one for each row of each tile.
  Tally rows;
  /// Of entries that were computed again.
  Tally entries;

  Findings& operator+=(const Findings& other);
  [[nodiscard]] bool passed() const { return rows.wrong == 0 && entries.wrong == 0; }
  auto fields() { return std::tie(rows, entries); }
};

/// One entry of B x, with that of |B| |x|.
struct Projection {
  double value = 0;
  double magnitude = 0;
};

class Verifier {
 public:
  using Matrix = bsp::kernels::MatrixView<const double>;

  /// `place` is where their product lies in C. Peers that give one seed draw one x.
  Verifier(Matrix a, Matrix b, bsp::io::Block place, const bsp::kernels::GemmOptions& options, std::uint64_t seed,
           int threads);

  /// Widens the tolerances to the bound for that many levels of Strassen's recursion. Returns false, and changes
  /// nothing, if an entry is so large or so odd that the recursion would spread infinity or NaN.
  bool allow_for_strassen(int depth);

  /// Some rows of B x, over the columns of one panel. The peers each take some, and share them.
  [[nodiscard]] std::vector<Projection> project(bsp::io::Range rows, bsp::io::Range panel) const;

  /// Compares each row of C x with A (B x), and recomputes a sample of the entries. `bx` has all rows, for the tile's
  /// panel.
  [[nodiscard]] Findings check_fast(const bsp::kernels::Tile& tile, Matrix c, std::span<const Projection> bx) const;
  /// Recomputes every entry with plain loops.
  [[nodiscard]] Findings check_full(const bsp::kernels::Tile& tile, Matrix c) const;

 private:
  [[nodiscard]] Tally check_rows(const bsp::kernels::Tile& tile, bsp::io::Range rows, Matrix c,
                                 std::span<const Projection> bx) const;
  [[nodiscard]] Tally check_sample(const bsp::kernels::Tile& tile, Matrix c) const;
  [[nodiscard]] Tally recompute(const bsp::kernels::Tile& tile, bsp::io::Range rows, Matrix c) const;
  [[nodiscard]] std::vector<double> column_of_b(std::size_t col) const;
  void check_entry(std::size_t row, std::size_t col, std::span<const double> column, double found, Tally& tally) const;

  Matrix a_;
  Matrix b_;
  bsp::io::Block place_;
  std::uint64_t seed_;
  int threads_;
  /// Random in sign, and from 1/2 to 1 in size, so that no entry's error is scaled away.
  std::vector<double> x_;
  /// The product's error in one entry, as a fraction of its sum of magnitudes, and what underflow may add to it.
  double product_error_;
  double underflow_;
  /// The error in any entry that does not follow from its own terms.
  double norm_error_ = 0;
  /// Added to the magnitude of each input, since one that underflows as a float has no bound on its relative error.
  double floor_;
};

}  // namespace matmul
