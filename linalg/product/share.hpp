#pragma once

#include <future>

#include <bsp/linalg/matmul.hpp>
#include <bsp/linalg/stopwatch.hpp>

#include "linalg/product/operand.hpp"
#include "linalg/product/supply.hpp"
#include "linalg/product/tiling.hpp"
#include "linalg/product/verifier.hpp"

namespace bsp::linalg::product {

/// One member's share of the product. Tiles are numbered from the corner of its part. Its constructor and its public
/// calls are collectives.
class Share final : public kernels::ResultSink {
 public:
  Share(Context& context, const io::Matrix& a, const io::Matrix& b, const ProductMethod& method, std::uint64_t seed);

  /// Loads and checks the inputs as far as that cannot go on beside the computation, and shares out the work of B x.
  void check_inputs();

  /// Computes the tiles that `sink` wants.
  ProductReport multiply(BlockSink& sink, const Product::Adder& add);

 private:
  kernels::Destination place(const kernels::Tile& tile) override;
  void done(const kernels::Tile& tile) override;

  void load_a();
  void share_projections();
  void suit_devices(const kernels::Device& device);
  void compute(kernels::Device& device, std::span<const kernels::Tile> tiles);
  void settle_accuracy(const kernels::Device& device);
  std::vector<kernels::Tile> tiles_to_compute();
  [[nodiscard]] Block block_in_c(const kernels::Tile& tile) const;
  void add_up_layers(const kernels::Tile& tile);
  void collect_findings();

  Stopwatch stopwatch_;
  Context& context_;
  ProductMethod method_;
  Plan plan_;
  Part part_;
  Supply supply_;
  Operand left_;
  Operand right_;
  /// What is left for tiles beside the copies of the operands.
  std::uint64_t memory_;
  /// The members that multiply by the same part of B, and those whose partial products add up to the same block of C.
  Group sharers_of_b_;
  Group layers_;
  ConstMatrixRef a_;
  ConstMatrixRef b_;
  Tiling tiling_;
  Verifier verifier_;
  BlockSink* sink_ = nullptr;
  Product::Adder add_;
  ResultBlock tile_;
  std::size_t entries_done_ = 0;
  bool on_gpu_ = false;
  ProductReport result_;
  std::future<Findings> checking_;
};

}  // namespace bsp::linalg::product
