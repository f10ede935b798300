#include "share.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>
#include <bsp/kernels/device_choice.hpp>
#include <bsp/kernels/strassen_depth.hpp>

namespace matmul {

namespace {

using bsp::ElementType;
using bsp::kernels::Precision;
using bsp::kernels::Tile;

/// Some rows of B x, under the first column of their panel.
constexpr bsp::Channel<std::pair<std::size_t, bsp::Array<Projection>>> projections{"projections"};
/// Some rows of a partial product, and each of them times x.
constexpr bsp::Channel<std::pair<bsp::Array<std::byte>, std::vector<Projection>>> partial_sums{"partial sums"};

bsp::ConstMatrixRef part_of(const bsp::io::Matrix& matrix, bsp::Range rows, bsp::Range cols) {
  return matrix.unchecked_entries().part(rows.begin, cols.begin, rows.size(), cols.size());
}

}  // namespace

Share::Share(bsp::Peer& peer, const Method& method, Checks checks, Adder add)
    : peer_(peer),
      method_(method),
      checks_(checks),
      add_(std::move(add)),
      whole_a_(peer.matrix(input_a)),
      whole_b_(peer.matrix(input_b)),
      plan_({whole_a_.shape().rows, whole_a_.shape().cols, whole_b_.shape().cols}, peer.count()),
      part_(plan_.part(peer.index())),
      a_(part_of(whole_a_, part_.rows, part_.inner)),
      b_(part_of(whole_b_, part_.inner, part_.cols)),
      tiling_(b_.cols, peer.memory(), method),
      verifier_(a_, b_, {part_.rows, part_.cols}, {method.options.precision, a_.cols, a_.cols}, checks.seed,
                peer.threads()) {}

void Share::check_inputs() {
  peer_.progress(0, a_.rows * b_.cols);
  check_slice("B", whole_b_);
  check_slice("A", whole_a_);
  result_.seconds.read += stopwatch_.lap();
  share_projections();
}

/// Verifies the checksums of this peer's slice of the file, and looks for integers that the arithmetic would round.
void Share::check_slice(const char* name, const bsp::io::Matrix& matrix) {
  const bsp::Shape shape = matrix.shape();
  const bool by_columns = matrix.unchecked_entries().by_columns;
  std::mutex mutex;
  bsp::io::parallel_for(peer_.threads(), peer_.split(by_columns ? shape.cols : shape.rows), [&](bsp::Range lines) {
    const bsp::Block block = by_columns ? bsp::Block{{0, shape.rows}, lines} : bsp::Block{lines, {0, shape.cols}};
    const bsp::ConstMatrixRef entries = matrix.entries(block);
    auto loss = is_integer(entries.type) ? bsp::find_loss(entries, method_.arithmetic()) : std::nullopt;
    if (!loss) return;
    loss->row += block.rows.begin;
    loss->col += block.cols.begin;
    const std::lock_guard lock(mutex);
    result_.rounded_integer = fmt::format("in {}, {}", name, loss->describe());
  });
}

void Share::share_projections() {
  if (checks_.mode != Verify::fast) return;
  const int sharers = plan_.grid().row;
  for (const bsp::Range panel : tiling_.panels()) {
    const bsp::Array mine(verifier_.project(bsp::io::split(b_.rows, sharers, part_.place.row), panel));
    for (int row = 0; row < sharers; ++row)
      peer_.send(plan_.peer_at({row, part_.place.col, part_.place.layer}), projections, {panel.begin, mine});
  }
  peer_.sync();
  std::map<std::size_t, std::vector<Projection>> bx;
  for (const auto& [from, rows] : peer_.messages(projections))
    bx[rows.first].insert(bx[rows.first].end(), rows.second.begin(), rows.second.end());
  for (const bsp::Range panel : tiling_.panels()) verifier_.set_projection(panel, bx[panel.begin]);
  result_.seconds.verify += stopwatch_.lap();
}

void Share::suit_devices(const bsp::kernels::Device& device) {
  result_.seconds.start += stopwatch_.lap();
  const std::size_t widest = device.widest_tile({a_.rows, a_.cols, b_.cols}, method_.arithmetic());
  const DeviceNeeds mine{device.info().backend != bsp::kernels::Backend::cpu, widest < b_.cols ? widest : SIZE_MAX};
  const DeviceNeeds all = peer_.all_reduce(mine, [](DeviceNeeds left, const DeviceNeeds& right) {
    return DeviceNeeds{left.has_gpu || right.has_gpu, std::min(left.widest, right.widest)};
  });
  tiling_ = Tiling(b_.cols, peer_.memory(), method_, all);
  // B x was formed while the devices started, for the usual panels. Narrower ones need their own.
  if (all.widest != SIZE_MAX) share_projections();
}

PeerResult Share::multiply(bsp::kernels::Device& device) {
  result_.seconds.start += stopwatch_.lap();
  on_gpu_ = device.info().backend != bsp::kernels::Backend::cpu;
  settle_accuracy(device);
  const std::vector<Tile> tiles = tiles_to_compute();
  // With layers, each tile takes a superstep, and every peer must take as many.
  const std::size_t most_tiles = plan_.grid().layer == 1 ? 0 : peer_.all_reduce(tiles.size(), bsp::Max{});
  result_.seconds.verify += stopwatch_.lap();
  compute(device, tiles);
  collect_findings();
  result_.seconds.verify += stopwatch_.lap();
  for (std::size_t step = tiles.size(); step < most_tiles; ++step) peer_.sync();
  result_.backend = name_of(device.info().backend);
  result_.device = device.info().name;
  result_.device_id = device.info().id_text();
  result_.engine = device.engine(method_.options);
  if (method_.arithmetic() == ElementType::f32)
    result_.engine += method_.options.precision == Precision::tf32 ? ", in tf32" : ", in f32";
  if (method_.algorithm == Algorithm::strassen)
    result_.engine += fmt::format(", under {} levels of Strassen", result_.strassen_depth);
  bsp::kernels::DeviceChoice::count_statistics(peer_, device);
  result_.statistics = device.statistics();
  result_.threads = peer_.threads();
  return result_;
}

/// A small tile takes fewer levels of Strassen's recursion than the largest, whose bounds cover it.
void Share::compute(bsp::kernels::Device& device, std::span<const Tile> tiles) {
  const auto depth_of = [&](const Tile& tile) {
    return std::min(method_.options.strassen_depth, bsp::kernels::strassen_depth(tile.rows, a_.cols, tile.cols));
  };
  bsp::kernels::TiledGemm product{.a = a_, .b = b_, .type = method_.tile_type(), .options = method_.options};
  for (; !tiles.empty(); tiles = tiles.subspan(product.tiles.size())) {
    const int depth = product.options.strassen_depth = depth_of(tiles.front());
    product.tiles.assign(tiles.begin(),
                         std::ranges::find_if(tiles, [&](const Tile& tile) { return depth_of(tile) != depth; }));
    device.multiply(product, *this);
  }
}

/// Chooses the depth of Strassen's recursion, and gives the verifier the bounds for the way the device will sum.
void Share::settle_accuracy(const bsp::kernels::Device& device) {
  bsp::kernels::GemmOptions& options = method_.options;
  if (method_.algorithm == Algorithm::strassen) {
    const Tile largest = tiling_.outline(a_.rows).second;
    options.strassen_depth = bsp::kernels::strassen_depth(largest.rows, a_.cols, largest.cols);
  }
  const auto tolerance_of = [&] {
    result_.longest_sum = device.longest_sum({a_.rows, a_.cols, b_.cols}, method_.tile_type(), options);
    return Tolerance(options.precision, a_.cols, result_.longest_sum);
  };
  Tolerance tolerance = tolerance_of();
  const bool errs_in_norm = options.strassen_depth != 0 || options.precision == Precision::f64_emulated;
  const bool has_integers = is_integer(a_.type) && is_integer(b_.type);
  if (errs_in_norm || has_integers) {
    const double a = longest_row(a_, peer_.threads());
    const double b = longest_row(b_.transposed(), peer_.threads());
    if (errs_in_norm && !tolerance.allow_error_in_norm(options.strassen_depth, a, b)) {
      options.strassen_depth = 0;
      if (options.precision == Precision::f64_emulated) options.precision = Precision::f64;
      tolerance = tolerance_of();
    }
    if (has_integers) result_.largest_integer_sum = plan_.grid().layer * std::pow(12, options.strassen_depth) * a * b;
  }
  result_.strassen_depth = options.strassen_depth;
  verifier_.set_tolerance(tolerance);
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

bsp::kernels::Destination Share::place(const Tile& tile) {
  result_.seconds.compute += stopwatch_.lap();
  tile_ = TileBuffer(peer_, block_in_c(tile), method_.tile_type());
  result_.seconds.write += stopwatch_.lap();
  return tile_.destination();
}

void Share::done(const Tile& tile) {
  result_.seconds.compute += stopwatch_.lap();
  plan_.grid().layer == 1 ? tile_.write(peer_) : add_up_layers(tile);
  result_.seconds.write += stopwatch_.lap();
  collect_findings();
  // Beside a GPU the cores are free to check this tile while the next is on its way.
  checking_ =
      std::async(on_gpu_ ? std::launch::async : std::launch::deferred, [this, tile, c = std::exchange(tile_, {})] {
        if (checks_.mode == Verify::fast) return verifier_.check_fast(tile, c.values());
        return checks_.mode == Verify::full ? verifier_.check_full(tile, c.values()) : Findings{};
      });
  if (!on_gpu_) collect_findings();
  result_.seconds.verify += stopwatch_.lap();
  peer_.progress(entries_done_ += tile.size(), a_.rows * b_.cols);
}

/// Each layer adds up one strip of the tile. Messages come by sender, so the order of the sum is fixed.
void Share::add_up_layers(const Tile& tile) {
  const int layers = plan_.grid().layer;
  const bool is_checked = checks_.mode != Verify::off;
  for (int layer = 0; layer < layers; ++layer) {
    const bsp::Range rows = bsp::io::split(tile.rows, layers, layer);
    const bsp::MatrixRef strip = tile_.values().part(rows.begin, 0, is_checked ? rows.size() : 0, tile.cols);
    peer_.send(plan_.peer_at({part_.place.row, part_.place.col, layer}), partial_sums,
               {tile_.bytes_of(rows), verifier_.project_partial(tile, strip)});
  }
  peer_.sync();
  const bsp::Range rows = bsp::io::split(tile.rows, layers, part_.place.layer);
  const Tile strip{tile.row + rows.begin, tile.col, rows.size(), tile.cols};
  if (rows.empty()) return;
  const TileBuffer sum(peer_, block_in_c(strip), method_.tile_type());
  std::memset(sum.values().data, 0, strip.size() * size_of(sum.values().type));
  std::vector<Projection> expected(rows.size());
  for (const auto& [from, partial] : peer_.messages(partial_sums)) {
    add_({partial.first.data(), sum.values().type, strip.rows, strip.cols}, sum.values());
    for (std::size_t row = 0; row < partial.second.size(); ++row) {
      expected[row].value += partial.second[row].value;
      expected[row].magnitude += partial.second[row].magnitude;
    }
  }
  sum.write(peer_);
  if (is_checked) result_.findings += verifier_.check_sum(strip, sum.values(), expected, layers);
}

void Share::collect_findings() {
  if (checking_.valid()) result_.findings += checking_.get();
}

}  // namespace matmul
