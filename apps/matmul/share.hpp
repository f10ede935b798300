#pragma once

#include <future>
#include <map>

#include <bsp/bsp.hpp>

#include "plan.hpp"
#include "stopwatch.hpp"
#include "summary.hpp"
#include "tiling.hpp"

namespace matmul {

enum class Verify : std::uint8_t { off, fast, full };

struct Checks {
  Verify mode = Verify::off;
  std::uint64_t seed = 0;
};

inline bsp::kernels::MatrixView<const double> view_of(const bsp::io::Matrix& matrix) {
  return {matrix.unchecked_values().data(), matrix.shape().rows, matrix.shape().cols};
}

/// One peer's share of the product. Tiles are numbered from the corner of its part.
class Share final : public bsp::kernels::TileSink {
 public:
  Share(bsp::Peer& peer, bsp::kernels::GemmOptions options, Algorithm algorithm, Checks checks);

  /// Checks this peer's slice of the inputs' checksums, and shares out the work of B x.
  void check_inputs();

  /// Computes the tiles that the master does not hold yet.
  PeerResult multiply(bsp::kernels::Device& device);

 private:
  bsp::kernels::MatrixView<double> place(const bsp::kernels::Tile& tile) override;
  void done(const bsp::kernels::Tile& tile) override;
  void choose_depth();
  std::vector<bsp::kernels::Tile> tiles_to_compute();
  [[nodiscard]] bsp::Block block_in_c(const bsp::kernels::Tile& tile) const;
  void add_up_layers(const bsp::kernels::Tile& tile, const bsp::Array<double>& values);
  void collect_findings();

  Stopwatch stopwatch_;
  bsp::Peer& peer_;
  bsp::kernels::GemmOptions options_;
  Algorithm algorithm_;
  Checks checks_;
  bsp::io::Matrix whole_a_;
  bsp::io::Matrix whole_b_;
  Plan plan_;
  Part part_;
  Verifier::Matrix a_;
  Verifier::Matrix b_;
  Tiling tiling_;
  Verifier verifier_;
  /// B x for each panel, by its first column.
  std::map<std::size_t, std::vector<Projection>> bx_;
  bsp::Buffer<double> values_;
  std::size_t entries_done_ = 0;
  bool on_gpu_ = false;
  PeerResult result_;
  std::future<Findings> checking_;
};

}  // namespace matmul
