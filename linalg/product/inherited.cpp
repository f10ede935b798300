#include <algorithm>
#include <random>

#include <bsp/linalg/matmul.hpp>

#include "linalg/product/verifier.hpp"

namespace bsp::linalg {

Findings check_inherited(const io::Matrix& whole_a, const io::Matrix& whole_b, const io::Matrix& whole_c,
                         const ProductMethod& method, const std::vector<ProductReport>& reports, Verify verify,
                         int threads) {
  using kernels::Precision;
  using product::longest_row;
  Findings findings;
  std::vector<Block> blocks;
  for (const ProductReport& report : reports)
    blocks.insert(blocks.end(), report.inherited.begin(), report.inherited.end());
  if (verify == Verify::off || blocks.empty()) return findings;
  const ConstMatrixRef a = whole_a.unchecked_entries();
  const ConstMatrixRef b = whole_b.unchecked_entries();
  const ConstMatrixRef c = whole_c.unchecked_entries();

  // Doubles that were rounded to floats for the file can only be held to the bounds for floats.
  const bool was_rounded = method.tile_type() != method.output_type;
  const Precision precision = was_rounded ? Precision::f32 : method.options.precision;
  // Adding up partial products takes at most one more rounding for each peer.
  product::Tolerance tolerance(precision, a.cols,
                               std::ranges::max(reports, {}, &ProductReport::longest_sum).longest_sum + reports.size());
  const int depth = std::ranges::max(reports, {}, &ProductReport::strassen_depth).strassen_depth;
  if (depth != 0 || precision == Precision::f64_emulated)
    tolerance.allow_error_in_norm(depth, longest_row(a, threads), longest_row(b.transposed(), threads));

  product::Verifier verifier(a, b, {}, tolerance, std::random_device{}(), threads);
  std::ranges::stable_sort(blocks, {}, [](Block block) { return block.cols.begin; });
  Range panel;
  for (const auto [rows, cols] : blocks) {
    const kernels::Tile tile{rows.begin, cols.begin, rows.size(), cols.size()};
    const ConstMatrixRef values = c.part(tile.row, tile.col, tile.rows, tile.cols);
    if (verify == Verify::fast && std::exchange(panel, cols) != cols)
      verifier.set_projection(cols, verifier.project({0, b.rows}, cols));
    findings += verify == Verify::fast ? verifier.check_fast(tile, values) : verifier.check_full(tile, values);
  }
  return findings;
}

}  // namespace bsp::linalg
