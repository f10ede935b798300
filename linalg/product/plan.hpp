#pragma once

#include <cstddef>

#include <bsp/io/shape.hpp>

namespace bsp::linalg::product {

/// A is m x k and B is k x n.
struct Sizes {
  std::size_t m = 0;
  std::size_t k = 0;
  std::size_t n = 0;
};

/// A place in the grid of peers, or its size: along m, along n, and along k.
struct Grid {
  int row = 1;
  int col = 1;
  int layer = 1;

  friend bool operator==(Grid, Grid) = default;
};

/// One peer's work: these rows and columns of C, summed over these inner indices.
struct Part {
  Grid place;
  io::Range rows;
  io::Range cols;
  io::Range inner;
};

/// The bytes of one entry of each matrix.
struct EntryBytes {
  std::size_t a = sizeof(double);
  std::size_t b = sizeof(double);
  std::size_t c = sizeof(double);
};

/// What a peer's part costs.
struct Load {
  double operations = 0;
  double bytes_read = 0;
  double bytes_sent = 0;
  double bytes_written = 0;
};

/// Shares a product out among peers. It depends on the sizes and their number alone, so that a job repeats.
class Plan {
 public:
  Plan(Sizes sizes, int peers);

  [[nodiscard]] Sizes sizes() const { return sizes_; }
  [[nodiscard]] Grid grid() const { return grid_; }
  [[nodiscard]] int peers() const { return grid_.row * grid_.col * grid_.layer; }
  /// The layers of one block of C are neighbours, and so likely to share a host.
  [[nodiscard]] int peer_at(Grid place) const {
    return (place.row * grid_.col + place.col) * grid_.layer + place.layer;
  }
  [[nodiscard]] Part part(int peer) const;
  [[nodiscard]] Load load(int peer, EntryBytes bytes = {}) const;

 private:
  [[nodiscard]] double cost() const;

  Sizes sizes_;
  Grid grid_;
};

}  // namespace bsp::linalg::product
