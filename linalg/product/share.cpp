#include "linalg/product/share.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <bsp/kernels/strassen_depth.hpp>

namespace bsp::linalg::product {

namespace {

using kernels::Precision;
using kernels::Tile;

/// Some rows of a partial product, and each of them times x.
using PartialSum = std::pair<Array<std::byte>, std::vector<Projection>>;

}  // namespace

Share::Share(Context& context, const io::Matrix& a, const io::Matrix& b, const ProductMethod& method,
             std::uint64_t seed)
    : context_(context),
      method_(method),
      plan_({a.shape().rows, a.shape().cols, b.shape().cols}, context.group.count()),
      part_(plan_.part(context.group.index())),
      supply_(plan_, {size_of(a.element_type()), size_of(b.element_type())}, Rates(*context.config),
              context.group.host_count(), context.memory),
      left_("A", a, {part_.rows, part_.inner}, method.arithmetic(), supply_.shares_a()),
      right_("B", b, {part_.inner, part_.cols}, method.arithmetic(), supply_.shares_b()),
      memory_(context.memory - static_cast<std::uint64_t>(supply_.bytes_of(0).held)),
      sharers_of_b_(context.group.split(plan_.peer_at({0, part_.place.col, part_.place.layer}), 0, "sharers of B")),
      layers_(context.group.split(plan_.peer_at({part_.place.row, part_.place.col, 0}), 0, "layers")),
      a_(left_.values()),
      b_(right_.values()),
      tiling_(b_.cols, memory_, method),
      verifier_(a_, b_, {part_.rows, part_.cols}, {method.options.precision, a_.cols, a_.cols}, seed, context.threads) {
}

void Share::check_inputs() {
  context_.progress(0, a_.rows * b_.cols);
  const int threads = context_.threads;
  for (Operand* operand : {&right_, &left_}) {
    // Members can share out the checksums only if all have the whole file, and the same one.
    bool has_own_copy = operand->whole().is_loaded_on_demand();
    if (context_.group.host_count() > 1) has_own_copy = context_.group.all_reduce(int{has_own_copy}, std::plus{}) != 0;
    if (!has_own_copy) operand->check_slice(context_.group, threads);
  }
  if (supply_.shares_b()) right_.gather(sharers_of_b_, threads);
  right_.load(threads);
  if (supply_.shares_a()) {
    Group sharers = context_.group.split(plan_.peer_at({part_.place.row, 0, part_.place.layer}), 0, "sharers of A");
    left_.gather(sharers, threads);
  }
  // Every tile needs all of B, but the rows of A may arrive while earlier tiles are computed.
  if (!left_.is_loaded()) left_.prefetch();
  result_.seconds.read += stopwatch_.lap();
  share_projections();
}

void Share::load_a() {
  left_.load(context_.threads);
  result_.seconds.read += stopwatch_.lap();
}

void Share::share_projections() {
  if (context_.verify != Verify::fast) return;
  for (const Range panel : tiling_.panels()) {
    std::vector<Projection> bx;
    for (const auto& rows : sharers_of_b_.all_gather(Array(verifier_.project(sharers_of_b_.part(b_.rows), panel))))
      bx.insert(bx.end(), rows.begin(), rows.end());
    verifier_.set_projection(panel, bx);
  }
  result_.seconds.verify += stopwatch_.lap();
}

/// Cuts the tiles to suit the devices of all members.
void Share::suit_devices(const kernels::Device& device) {
  const std::size_t widest = device.widest_tile({a_.rows, a_.cols, b_.cols}, method_.arithmetic());
  const std::uint64_t arriving_bytes = std::min<std::uint64_t>(memory_ / 4, std::uint64_t{16} << 20);
  const DeviceNeeds mine{device.info().backend != kernels::Backend::cpu, widest < b_.cols ? widest : SIZE_MAX,
                         left_.is_loaded() ? SIZE_MAX : arriving_bytes / (a_.cols * size_of(a_.type) + 1)};
  const DeviceNeeds all = context_.group.all_reduce(mine, [](DeviceNeeds left, const DeviceNeeds& right) {
    return DeviceNeeds{left.has_gpu || right.has_gpu, std::min(left.widest, right.widest),
                       std::min(left.tallest, right.tallest)};
  });
  result_.seconds.start += stopwatch_.lap();
  tiling_ = Tiling(b_.cols, memory_, method_, all);
  // B x was formed while the devices started, for the usual panels. Narrower ones need their own.
  if (all.widest != SIZE_MAX) share_projections();
}

ProductReport Share::multiply(BlockSink& sink, const Product::Adder& add) {
  kernels::Device& device = *context_.device;
  sink_ = &sink;
  add_ = add;
  on_gpu_ = device.info().backend != kernels::Backend::cpu;
  // A GPU is sent the rows of A long before it computes with them.
  if (on_gpu_) load_a();
  suit_devices(device);
  settle_accuracy(device);
  const std::vector<Tile> tiles = tiles_to_compute();
  result_.seconds.verify += stopwatch_.lap();
  compute(device, tiles);
  collect_findings();
  result_.seconds.verify += stopwatch_.lap();
  result_.rounded_integer = (left_.rounded_integer().empty() ? right_ : left_).rounded_integer();
  result_.engine = device.engine(method_.options);
  if (method_.arithmetic() == ElementType::f32)
    result_.engine += method_.options.precision == Precision::tf32 ? ", in tf32" : ", in f32";
  if (method_.algorithm == Algorithm::strassen)
    result_.engine += fmt::format(", under {} levels of Strassen", result_.strassen_depth);
  return result_;
}

/// A small tile takes fewer levels of Strassen's recursion than the largest, whose bounds cover it.
void Share::compute(kernels::Device& device, std::span<const Tile> tiles) {
  const auto depth_of = [&](const Tile& tile) {
    return std::min(method_.options.strassen_depth, kernels::strassen_depth(tile.rows, a_.cols, tile.cols));
  };
  kernels::TiledGemm product{.a = a_, .b = b_, .type = method_.tile_type(), .options = method_.options};
  for (; !tiles.empty(); tiles = tiles.subspan(product.tiles.size())) {
    const int depth = product.options.strassen_depth = depth_of(tiles.front());
    product.tiles.assign(tiles.begin(),
                         std::ranges::find_if(tiles, [&](const Tile& tile) { return depth_of(tile) != depth; }));
    // On the CPU a tile has been checked by the time the device returns, so its rows of A can then go.
    io::BorrowedEntries rows;
    if (!left_.is_loaded()) {
      product.tiles.resize(1);
      result_.seconds.compute += stopwatch_.lap();
      rows = left_.borrow({tiles.front().row, tiles.front().row + tiles.front().rows}, context_.threads);
      result_.seconds.read += stopwatch_.lap();
    }
    device.multiply(product, *this);
  }
}

/// Chooses the depth of Strassen's recursion, and gives the verifier the bounds for the way the device will sum.
void Share::settle_accuracy(const kernels::Device& device) {
  kernels::GemmOptions& options = method_.options;
  if (method_.algorithm == Algorithm::strassen) {
    const Tile largest = tiling_.outline(a_.rows).second;
    options.strassen_depth = kernels::strassen_depth(largest.rows, a_.cols, largest.cols);
  }
  const auto tolerance_of = [&] {
    result_.longest_sum = device.longest_sum({a_.rows, a_.cols, b_.cols}, method_.tile_type(), options);
    return Tolerance(options.precision, a_.cols, result_.longest_sum);
  };
  Tolerance tolerance = tolerance_of();
  const bool errs_in_norm = options.strassen_depth != 0 || options.precision == Precision::f64_emulated;
  const bool has_integers = is_integer(a_.type) && is_integer(b_.type);
  if (errs_in_norm || has_integers) {
    load_a();
    const double a = longest_row(a_, context_.threads);
    const double b = longest_row(b_.transposed(), context_.threads);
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
    const Block block = block_in_c(tile);
    if (sink_->wants(block)) return false;
    if (part_.place.layer == 0) result_.inherited.push_back(block);
    entries_done_ += tile.size();
    return true;
  });
  result_.tiles = tiles.size();
  return tiles;
}

Block Share::block_in_c(const Tile& tile) const {
  return block_of({part_.rows.begin + tile.row, part_.cols.begin + tile.col, tile.rows, tile.cols});
}

kernels::Destination Share::place(const Tile& tile) {
  result_.seconds.compute += stopwatch_.lap();
  tile_ = sink_->allocate(block_in_c(tile), method_.tile_type());
  result_.seconds.write += stopwatch_.lap();
  return tile_.destination;
}

void Share::done(const Tile& tile) {
  result_.seconds.compute += stopwatch_.lap();
  plan_.grid().layer == 1 ? sink_->write(tile_) : add_up_layers(tile);
  result_.seconds.write += stopwatch_.lap();
  collect_findings();
  // Beside a GPU the cores are free to check this tile while the next is on its way.
  checking_ =
      std::async(on_gpu_ ? std::launch::async : std::launch::deferred, [this, tile, c = std::exchange(tile_, {})] {
        if (context_.verify == Verify::fast) return verifier_.check_fast(tile, c.values());
        return context_.verify == Verify::full ? verifier_.check_full(tile, c.values()) : Findings{};
      });
  if (!on_gpu_) collect_findings();
  result_.seconds.verify += stopwatch_.lap();
  context_.progress(entries_done_ += tile.size(), a_.rows * b_.cols);
}

/// Each layer adds up one strip of the tile, in the order of the layers.
void Share::add_up_layers(const Tile& tile) {
  const int layers = layers_.count();
  const bool is_checked = context_.verify != Verify::off;
  const std::size_t row_bytes = tile.cols * size_of(method_.tile_type());
  std::vector<PartialSum> partials(layers);
  for (int layer = 0; layer < layers; ++layer) {
    const Range rows = io::split(tile.rows, layers, layer);
    const MatrixRef strip = tile_.values().part(rows.begin, 0, is_checked ? rows.size() : 0, tile.cols);
    partials[layer] = {tile_.bytes.slice(rows.begin * row_bytes, rows.size() * row_bytes),
                       verifier_.project_partial(tile, strip)};
  }
  partials = layers_.all_to_all(std::move(partials));
  const Range rows = layers_.part(tile.rows);
  const Tile strip{tile.row + rows.begin, tile.col, rows.size(), tile.cols};
  if (rows.empty()) return;
  const ResultBlock sum = sink_->allocate(block_in_c(strip), method_.tile_type());
  std::memset(sum.values().data, 0, sum.bytes.size());
  std::vector<Projection> expected(rows.size());
  for (const PartialSum& partial : partials) {
    add_({partial.first.data(), sum.values().type, strip.rows, strip.cols}, sum.values());
    for (std::size_t row = 0; row < partial.second.size(); ++row) {
      expected[row].value += partial.second[row].value;
      expected[row].magnitude += partial.second[row].magnitude;
    }
  }
  sink_->write(sum);
  if (is_checked) result_.findings += verifier_.check_sum(strip, sum.values(), expected, layers);
}

void Share::collect_findings() {
  if (checking_.valid()) result_.findings += checking_.get();
}

}  // namespace bsp::linalg::product
