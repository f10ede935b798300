#include "share.hpp"

#include <algorithm>

#include <bsp/io/parallel.hpp>
#include <bsp/kernels/device_choice.hpp>
#include <bsp/kernels/strassen_depth.hpp>

#include "inputs.hpp"

namespace matmul {

namespace {

using bsp::kernels::MatrixView;
using bsp::kernels::Tile;

/// Some rows of B x, under the first column of their panel.
constexpr bsp::Channel<std::pair<std::size_t, bsp::Array<Projection>>> projections{"projections"};
constexpr bsp::Channel<bsp::Array<double>> partial_sums{"partial sums"};

MatrixView<const double> part_of(const bsp::io::Matrix& matrix, bsp::Range rows, bsp::Range cols) {
  return view_of(matrix).part({rows.begin, cols.begin, rows.size(), cols.size()});
}

}  // namespace

Share::Share(bsp::Peer& peer, bsp::kernels::GemmOptions options, Algorithm algorithm, Checks checks)
    : peer_(peer),
      options_(options),
      algorithm_(algorithm),
      checks_(checks),
      whole_a_(peer.matrix(input_a)),
      whole_b_(peer.matrix(input_b)),
      plan_({whole_a_.shape().rows, whole_a_.shape().cols, whole_b_.shape().cols}, peer.count()),
      part_(plan_.part(peer.index())),
      a_(part_of(whole_a_, part_.rows, part_.inner)),
      b_(part_of(whole_b_, part_.inner, part_.cols)),
      tiling_(b_.cols, peer.memory(), algorithm),
      verifier_(a_, b_, {part_.rows, part_.cols}, options, checks.seed, peer.threads()) {}

void Share::check_inputs() {
  peer_.progress(0, a_.rows * b_.cols);
  for (const bsp::io::Matrix* matrix : {&whole_b_, &whole_a_}) {
    bsp::io::parallel_for(peer_.threads(), peer_.split(matrix->shape().rows),
                          [&](bsp::Range rows) { static_cast<void>(matrix->rows(rows)); });
  }
  result_.seconds.read += stopwatch_.lap();
  if (checks_.mode != Verify::fast) return;
  const int sharers = plan_.grid().row;
  for (const bsp::Range panel : tiling_.panels()) {
    const bsp::Array mine(verifier_.project(bsp::io::split(b_.rows, sharers, part_.place.row), panel));
    for (int row = 0; row < sharers; ++row)
      peer_.send(plan_.peer_at({row, part_.place.col, part_.place.layer}), projections, {panel.begin, mine});
  }
  peer_.sync();
  for (const auto& [from, rows] : peer_.messages(projections)) {
    std::vector<Projection>& bx = bx_[rows.first];
    bx.insert(bx.end(), rows.second.begin(), rows.second.end());
  }
  result_.seconds.verify += stopwatch_.lap();
}

PeerResult Share::multiply(bsp::kernels::Device& device) {
  on_gpu_ = device.info().backend != bsp::kernels::Backend::cpu;
  if (algorithm_ == Algorithm::strassen) choose_depth();
  const std::vector<Tile> tiles = tiles_to_compute();
  // With layers, each tile takes a superstep, and every peer must take as many.
  const std::size_t most_tiles = plan_.grid().layer == 1 ? 0 : peer_.all_reduce(tiles.size(), bsp::Max{});
  stopwatch_.lap();
  device.multiply({a_, b_, tiles, options_}, *this);
  collect_findings();
  result_.seconds.verify += stopwatch_.lap();
  for (std::size_t step = tiles.size(); step < most_tiles; ++step) peer_.sync();
  result_.backend = name_of(device.info().backend);
  result_.device = device.info().name;
  result_.device_id = device.info().id_text();
  result_.engine = device.engine(options_);
  if (options_.precision == bsp::kernels::Precision::f32) result_.engine += ", in f32";
  if (algorithm_ == Algorithm::strassen)
    result_.engine += fmt::format(", under {} levels of Strassen", options_.strassen_depth);
  result_.strassen_depth = options_.strassen_depth;
  bsp::kernels::DeviceChoice::count_statistics(peer_, device);
  result_.statistics = device.statistics();
  result_.threads = peer_.threads();
  return result_;
}

void Share::choose_depth() {
  const Tile largest = tiling_.outline(a_.rows).second;
  const int depth = bsp::kernels::strassen_depth(largest.rows, a_.cols, largest.cols, peer_.memory() / 3);
  if (depth != 0 && verifier_.allow_for_strassen(depth)) options_.strassen_depth = depth;
}

std::vector<Tile> Share::tiles_to_compute() {
  std::vector<Tile> tiles = tiling_.tiles({0, a_.rows});
  std::erase_if(tiles, [&](const Tile& tile) {
    const bsp::Block block = block_in_c(tile);
    const auto overlaps = [&](bsp::Block gap) { return intersection(gap, block).size() != 0; };
    if (std::ranges::any_of(peer_.missing(output_c), overlaps)) return false;
    if (part_.place.layer == 0) result_.inherited.push_back(block);
    entries_done_ += tile.size();
    return true;
  });
  peer_.counter("matmul.tiles") += static_cast<std::int64_t>(tiles.size());
  return tiles;
}

bsp::Block Share::block_in_c(const Tile& tile) const {
  return block_of({part_.rows.begin + tile.row, part_.cols.begin + tile.col, tile.rows, tile.cols});
}

MatrixView<double> Share::place(const Tile& tile) {
  result_.seconds.compute += stopwatch_.lap();
  values_ = peer_.allocate<double>(tile.size());
  result_.seconds.write += stopwatch_.lap();
  return {values_.data(), tile.rows, tile.cols};
}

void Share::done(const Tile& tile) {
  result_.seconds.compute += stopwatch_.lap();
  const bsp::Array<double> values = values_.freeze();
  plan_.grid().layer == 1 ? peer_.write(output_c, block_in_c(tile), values) : add_up_layers(tile, values);
  result_.seconds.write += stopwatch_.lap();
  collect_findings();
  // Beside a GPU the cores are free to check this tile while the next is on its way.
  checking_ = std::async(on_gpu_ ? std::launch::async : std::launch::deferred, [this, tile, values] {
    const MatrixView<const double> c{values.data(), tile.rows, tile.cols};
    if (checks_.mode == Verify::fast) return verifier_.check_fast(tile, c, bx_.at(tile.col));
    return checks_.mode == Verify::full ? verifier_.check_full(tile, c) : Findings{};
  });
  if (!on_gpu_) collect_findings();
  result_.seconds.verify += stopwatch_.lap();
  peer_.progress(entries_done_ += tile.size(), a_.rows * b_.cols);
}

/// Each layer adds up one strip of the tile. Messages come by sender, so the order of the sum is fixed.
void Share::add_up_layers(const Tile& tile, const bsp::Array<double>& values) {
  const int layers = plan_.grid().layer;
  for (int layer = 0; layer < layers; ++layer) {
    const bsp::Range rows = bsp::io::split(tile.rows, layers, layer);
    peer_.send(plan_.peer_at({part_.place.row, part_.place.col, layer}), partial_sums,
               values.slice(rows.begin * tile.cols, rows.size() * tile.cols));
  }
  peer_.sync();
  const bsp::Range rows = bsp::io::split(tile.rows, layers, part_.place.layer);
  bsp::Buffer<double> sum = peer_.allocate<double>(rows.size() * tile.cols);
  std::ranges::fill(sum, 0.0);
  for (const auto& [from, strip] : peer_.messages(partial_sums))
    std::ranges::transform(sum, strip, sum.begin(), std::plus{});
  peer_.write(output_c, block_in_c({tile.row + rows.begin, tile.col, rows.size(), tile.cols}), sum.freeze());
}

void Share::collect_findings() {
  if (checking_.valid()) result_.findings += checking_.get();
}

}  // namespace matmul
