// The work that a search gives to a GPU. All pointers here are to the card's memory. It keeps to C++17 for the device
// code.
#pragma once

#include <cstdint>

#include "kernels/search/levels.hpp"

namespace bsp::kernels::search {

/// A block of threads screens this many queries against this many base rows at a time.
inline constexpr std::size_t card_tile_queries = 128;
inline constexpr std::size_t card_tile_rows = 64;

/// What kernels::Neighbour is on the host.
struct CardNeighbour {
  double key;
  std::int64_t id;
};

/// Rows with no gaps between them.
struct CardRows {
  /// The stored values, as floats or doubles.
  const void* values;
  bool holds_doubles;
  /// The lengths of the rows under the cosine, and otherwise null.
  const double* lengths;
  std::size_t count;
  std::size_t width;
  /// The number of the first row.
  std::size_t first;
  /// A Centring fills these two: the rows in the units of the frame, and their biases.
  float* centred;
  float* biases;
};

struct Centring {
  CardRows rows;
  const double* centre;
  double scale;
  Levels levels;
};

/// Finds the nearest rows of each of `parts` stretches of the base, for each query.
struct Screening {
  CardRows queries;
  CardRows base;
  double scale;
  Levels levels;
  bool skips_self;
  std::size_t k;
  std::size_t parts;
  /// For each query, a key above which rows are not wanted. It may be null.
  const double* ceilings;
  /// For each query, a base row to try first, or a negative number. It may be null, and needs `parts` to be 1.
  const std::int32_t* guesses;
  /// Gets `k` entries for each part of each query, in any order. A place that stays empty has an infinite key.
  CardNeighbour* lists;
};

/// Adds each point, in order, to the row of `sums` that its entry in `nearest` names.
struct Summation {
  CardRows points;
  const CardNeighbour* nearest;
  std::size_t clusters;
  double* sums;
};

/// Launches the kernels. They run in order, and a DeviceBuffer's copies wait for them.
class CardKernels {
 public:
  virtual ~CardKernels() = default;
  virtual void launch(const Centring& work) = 0;
  virtual void launch(const Screening& work) = 0;
  virtual void launch(const Summation& work) = 0;
};

}  // namespace bsp::kernels::search
