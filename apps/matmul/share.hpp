#pragma once

#include <functional>
#include <future>

#include <bsp/bsp.hpp>

#include "plan.hpp"
#include "stopwatch.hpp"
#include "summary.hpp"
#include "tile_buffer.hpp"
#include "tiling.hpp"
#include "verifier.hpp"

namespace matmul {

enum class Verify : std::uint8_t { off, fast, full };

/// Checkpoints store these bytes, so the layout is fixed.
struct Checks {
  Verify mode = Verify::off;
  std::uint64_t seed = 0;
};

/// Adds one partial product to a sum of the same shape and type.
using Adder = std::function<void(const bsp::ConstMatrixRef& partial, const bsp::MatrixRef& sum)>;

/// One peer's share of the product. Tiles are numbered from the corner of its part.
class Share final : public bsp::kernels::ResultSink {
 public:
  Share(bsp::Peer& peer, const Method& method, Checks checks, Adder add);

  /// Checks this peer's slice of the inputs, and shares out the work of B x. Every peer must call it.
  void check_inputs();

  /// Cuts the tiles to suit the devices of all peers. Every peer must call it, or none.
  void suit_devices(const bsp::kernels::Device& device);

  /// Computes the tiles that the master does not hold yet.
  PeerResult multiply(bsp::kernels::Device& device);

 private:
  bsp::kernels::Destination place(const bsp::kernels::Tile& tile) override;
  void done(const bsp::kernels::Tile& tile) override;

  void check_slice(const char* name, const bsp::io::Matrix& matrix);
  void share_projections();
  void compute(bsp::kernels::Device& device, std::span<const bsp::kernels::Tile> tiles);
  void settle_accuracy(const bsp::kernels::Device& device);
  std::vector<bsp::kernels::Tile> tiles_to_compute();
  [[nodiscard]] bsp::Block block_in_c(const bsp::kernels::Tile& tile) const;
  void add_up_layers(const bsp::kernels::Tile& tile);
  void collect_findings();

  Stopwatch stopwatch_;
  bsp::Peer& peer_;
  Method method_;
  Checks checks_;
  Adder add_;
  bsp::io::Matrix whole_a_;
  bsp::io::Matrix whole_b_;
  Plan plan_;
  Part part_;
  bsp::ConstMatrixRef a_;
  bsp::ConstMatrixRef b_;
  Tiling tiling_;
  Verifier verifier_;
  TileBuffer tile_;
  std::size_t entries_done_ = 0;
  bool on_gpu_ = false;
  PeerResult result_;
  std::future<Findings> checking_;
};

}  // namespace matmul
