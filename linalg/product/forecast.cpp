#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <bsp/cost.hpp>
#include <bsp/linalg/summary.hpp>

#include "linalg/product/passes.hpp"
#include "linalg/product/plan.hpp"
#include "linalg/product/tiling.hpp"
#include "linalg/rates.hpp"

namespace bsp::linalg {
namespace {

using product::EntryBytes;
using product::Load;
using product::Plan;

std::string predict(const Plan& plan, EntryBytes bytes, const ProductOutline& given, int threads, const Rates& rates) {
  const Load largest = plan.load(0, bytes);
  Load total;
  for (int peer = 0; peer < plan.peers(); ++peer) {
    total.operations += plan.load(peer, bytes).operations;
    total.bytes_read += plan.load(peer, bytes).bytes_read;
    total.bytes_written += plan.load(peer, bytes).bytes_written;
  }
  const double speed = rates.compute * threads * (given.method.arithmetic() == ElementType::f32 ? 2 : 1);
  const double shared = rates.file_system;
  const double computing = largest.operations / speed;
  const double reading = std::max(largest.bytes_read / rates.read, total.bytes_read / shared);
  // Each layer sends a strip of its partial sums to every other. The hosts are not known yet, so each has its own.
  const int layers = plan.grid().layer;
  const Cost strips = cost_of({.kind = Collective::all_to_all,
                               .members = layers,
                               .hosts = layers,
                               .bytes = static_cast<std::uint64_t>(largest.bytes_sent / layers)});
  const double exchanging = strips.host_bytes / rates.link;
  const double writing =
      std::max((given.output_in_parts ? largest : total).bytes_written / rates.write, total.bytes_written / shared);
  // Writing goes on beside the rest.
  const double seconds = std::max(computing + reading + exchanging, writing);
  const std::array<std::pair<double, const char*>, 4> limits{
      {{computing, "computing"},
       {reading, "reading the inputs"},
       {exchanging, "adding up partial sums"},
       {writing, given.output_in_parts ? "writing the parts" : "the one writer; see --output-parts"}}};
  return labelled("Predicted",
                  fmt::format("{:.3g} s: compute {:.3g}, read {:.3g}, exchange {:.3g}, and write {:.3g} beside them",
                              seconds, computing, reading, exchanging, writing)) +
         labelled("", fmt::format("{:.0f}% efficient, limited by {}",
                                  seconds > 0 ? 100 * total.operations / speed / plan.peers() / seconds : 0,
                                  std::ranges::max(limits).second));
}

/// In a long table, neighbours with the same row share it.
std::string by_peer(const std::vector<std::string>& rows) {
  constexpr std::size_t most_listed = 16;
  std::string text;
  for (std::size_t first = 0, last = 0; first < rows.size(); first = ++last) {
    while (rows.size() > most_listed && last + 1 < rows.size() && rows[last + 1] == rows[first]) ++last;
    text +=
        fmt::format("{:<10}{}", first == last ? fmt::to_string(first) : fmt::format("{}-{}", first, last), rows[first]);
  }
  return text;
}

}  // namespace

std::string forecast(const ProductOutline& given, const Resources& resources, const Config& config) {
  const Plan plan({given.a.shape.rows, given.a.shape.cols, given.b.shape.cols}, resources.members);
  const EntryBytes bytes{size_of(given.a.type), size_of(given.b.type), size_of(given.method.output_type)};
  const auto [m, k, n] = plan.sizes();
  const product::Grid grid = plan.grid();
  const bool decoded_in_memory = given.decoded_bytes <= resources.memory / 2;
  const std::uint64_t held = decoded_in_memory ? given.decoded_bytes : 0;
  std::string text =
      labelled("Product", fmt::format("{} x {} by {} x {}", m, k, k, n)) +
      labelled("Grid", fmt::format("{} x {} x {} over m, n and k", grid.row, grid.col, grid.layer)) +
      labelled("Budget", fmt::format("{} bytes and {} threads for each peer", resources.memory, resources.threads));
  const auto row_of = [](const auto&... cells) {
    return fmt::format("{:>24}{:>7}{:>16}{:>15}{:>13}{:>14}{:>13}{:>13}\n", cells...);
  };
  text += "PEER      " +
          row_of("ROWS x INNER x COLS", "TILES", "LARGEST", "BYTES READ", "SENT", "WRITTEN", "MEMORY", "SCRATCH");
  std::vector<std::string> rows;
  for (int peer = 0; peer < plan.peers(); ++peer) {
    const product::Part part = plan.part(peer);
    const Load load = plan.load(peer, bytes);
    const product::Tiling tiling(part.cols.size(), (resources.memory - held) / 2, given.method);
    const auto [count, largest] = tiling.outline(part.rows.size());
    const std::size_t bx_bytes =
        given.verify == Verify::fast ? tiling.panels().size() * part.inner.size() * sizeof(product::Projection) : 0;
    // A peer keeps its own strip of the partial product, and its own rows of B x.
    const std::uint64_t sent = static_cast<std::uint64_t>(load.bytes_sent) / grid.layer * (grid.layer - 1) +
                               bx_bytes / grid.row * (grid.row - 1);
    rows.push_back(
        row_of(fmt::format("{} x {} x {}", part.rows.size(), part.inner.size(), part.cols.size()), count,
               fmt::format("{} x {}", largest.rows, largest.cols), static_cast<std::uint64_t>(load.bytes_read), sent,
               static_cast<std::uint64_t>(load.bytes_written),
               std::min<std::size_t>(count, 3) * largest.size() * size_of(given.method.tile_type()) + bx_bytes + held,
               given.decoded_bytes - held));
  }
  return text + by_peer(rows) + predict(plan, bytes, given, resources.threads, Rates(config));
}

}  // namespace bsp::linalg
