#include "inherited.hpp"

#include <algorithm>
#include <random>

namespace matmul {

Findings check_inherited(const bsp::Job& job, const Inputs& inputs, const Method& method, Verify mode,
                         const std::vector<PeerResult>& peers) {
  using bsp::kernels::Precision;
  Findings findings;
  const auto inherits = [](const PeerResult& peer) { return !peer.inherited.empty(); };
  if (mode == Verify::off || std::ranges::none_of(peers, inherits)) return findings;
  const bsp::ConstMatrixRef a = inputs.a.matrix.unchecked_entries();
  const bsp::ConstMatrixRef b = inputs.b.matrix.unchecked_entries();
  const bsp::ConstMatrixRef c = job.read(output_c).unchecked_entries();
  const int threads = job.threads() * job.peer_count();

  // Doubles that were rounded to floats for the file can only be held to the bounds for floats.
  const bool was_rounded = method.tile_type() != method.output_type;
  const Precision precision = was_rounded ? Precision::f32 : method.options.precision;
  // Adding up partial products takes at most one more rounding for each peer.
  Tolerance tolerance(precision, a.cols,
                      std::ranges::max(peers, {}, &PeerResult::longest_sum).longest_sum + peers.size());
  const int depth = std::ranges::max(peers, {}, &PeerResult::strassen_depth).strassen_depth;
  if (depth != 0 || precision == Precision::f64_emulated)
    tolerance.allow_error_in_norm(depth, longest_row(a, threads), longest_row(b.transposed(), threads));

  Verifier verifier(a, b, {}, tolerance, std::random_device{}(), threads);
  std::vector<bsp::Block> blocks;
  for (const PeerResult& peer : peers) blocks.insert(blocks.end(), peer.inherited.begin(), peer.inherited.end());
  std::ranges::stable_sort(blocks, {}, [](bsp::Block block) { return block.cols.begin; });
  bsp::Range panel;
  for (const auto [rows, cols] : blocks) {
    const bsp::kernels::Tile tile{rows.begin, cols.begin, rows.size(), cols.size()};
    const bsp::ConstMatrixRef values = c.part(tile.row, tile.col, tile.rows, tile.cols);
    if (mode == Verify::fast && std::exchange(panel, cols) != cols)
      verifier.set_projection(cols, verifier.project({0, b.rows}, cols));
    findings += mode == Verify::fast ? verifier.check_fast(tile, values) : verifier.check_full(tile, values);
  }
  return findings;
}

}  // namespace matmul
