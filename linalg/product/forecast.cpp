#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <bsp/cost.hpp>
#include <bsp/linalg/summary.hpp>

#include "linalg/product/passes.hpp"
#include "linalg/product/supply.hpp"
#include "linalg/product/tiling.hpp"
#include "linalg/rates.hpp"

namespace bsp::linalg {
namespace {

using product::EntryBytes;
using product::Load;
using product::Plan;
using product::Supply;

std::string predict(const Plan& plan, const Supply& supply, EntryBytes bytes, const ProductOutline& given, int threads,
                    const Rates& rates) {
  const Load largest = plan.load(0, bytes);
  Load total;
  for (int peer = 0; peer < plan.peers(); ++peer) {
    total.operations += plan.load(peer, bytes).operations;
    total.bytes_written += plan.load(peer, bytes).bytes_written;
  }
  const double speed = rates.compute * threads * (given.method.arithmetic() == ElementType::f32 ? 2 : 1);
  const double shared = rates.file_system;
  const double computing = largest.operations / speed;
  const bool peers_write = given.output_in_parts || given.members_write;
  const bool reads_back = !given.output_in_parts && given.members_write && given.output_has_checksums;
  const double reading = supply.seconds_to_read() +
                         (reads_back ? std::max(largest.bytes_written / rates.read, total.bytes_written / shared) : 0);
  // Each layer sends a strip of its partial sums to every other. The hosts are not known yet, so each has its own.
  const int layers = plan.grid().layer;
  const Cost strips = cost_of({.kind = Collective::all_to_all,
                               .members = layers,
                               .hosts = layers,
                               .bytes = static_cast<std::uint64_t>(largest.bytes_sent / layers)});
  const double exchanging = strips.host_bytes / rates.link + supply.seconds_to_share();
  const double writing =
      std::max((peers_write ? largest : total).bytes_written / rates.write, total.bytes_written / shared);
  // The master writes beside the rest, but a peer does not compute while it writes.
  const double working = computing + reading + exchanging;
  const double seconds = peers_write ? working + writing : std::max(working, writing);
  const std::array<std::pair<double, const char*>, 4> limits{
      {{computing, "computing"},
       {reading, "reading the inputs"},
       {exchanging, "the links between the peers"},
       {writing, peers_write ? "writing the output" : "the one writer; see --output-parts"}}};
  return labelled("Predicted",
                  fmt::format("{:.3g} s: compute {:.3g}, read {:.3g}, exchange {:.3g}, and write {:.3g}{}", seconds,
                              computing, reading, exchanging, writing, peers_write ? "" : " beside them")) +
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
  const Rates rates(config);
  const std::uint64_t memory = (resources.memory - held) / 2;
  const Supply supply(plan, bytes, rates, given.hosts, memory);
  std::string text =
      labelled("Product", fmt::format("{} x {} by {} x {}", m, k, k, n)) +
      labelled("Grid", fmt::format("{} x {} x {} over m, n and k", grid.row, grid.col, grid.layer)) +
      labelled("Budget", fmt::format("{} bytes and {} threads for each peer", resources.memory, resources.threads));
  if (given.hosts > 1) {
    const auto how = [](bool is_shared) { return is_shared ? "read once and shared" : "read by each peer"; };
    text += labelled("Hosts", fmt::format("{} assumed: A is {}, B is {}, and C is written by the {}", given.hosts,
                                          how(supply.shares_a()), how(supply.shares_b()),
                                          given.members_write || given.output_in_parts ? "peers" : "master"));
  }
  const auto row_of = [](const auto&... cells) {
    return fmt::format("{:>24}{:>7}{:>16}{:>15}{:>13}{:>14}{:>13}{:>13}\n", cells...);
  };
  text += "PEER      " +
          row_of("ROWS x INNER x COLS", "TILES", "LARGEST", "BYTES READ", "SENT", "WRITTEN", "MEMORY", "SCRATCH");
  std::vector<std::string> rows;
  for (int peer = 0; peer < plan.peers(); ++peer) {
    const product::Part part = plan.part(peer);
    const Load load = plan.load(peer, bytes);
    const Supply::Bytes supplied = supply.bytes_of(peer);
    const product::Tiling tiling(part.cols.size(), memory - static_cast<std::uint64_t>(supply.bytes_of(0).held),
                                 given.method);
    const auto [count, largest] = tiling.outline(part.rows.size());
    const std::size_t bx_bytes =
        given.verify == Verify::fast ? tiling.panels().size() * part.inner.size() * sizeof(product::Projection) : 0;
    // A peer keeps its own strip of the partial product, and its own rows of B x.
    const std::uint64_t sent = static_cast<std::uint64_t>(load.bytes_sent) / grid.layer * (grid.layer - 1) +
                               bx_bytes / grid.row * (grid.row - 1) + static_cast<std::uint64_t>(supplied.sent);
    rows.push_back(row_of(fmt::format("{} x {} x {}", part.rows.size(), part.inner.size(), part.cols.size()), count,
                          fmt::format("{} x {}", largest.rows, largest.cols), static_cast<std::uint64_t>(supplied.read),
                          sent, static_cast<std::uint64_t>(load.bytes_written),
                          std::min<std::size_t>(count, 3) * largest.size() * size_of(given.method.tile_type()) +
                              bx_bytes + held + static_cast<std::uint64_t>(supplied.held),
                          given.decoded_bytes - held));
  }
  return text + by_peer(rows) + predict(plan, supply, bytes, given, resources.threads, rates);
}

}  // namespace bsp::linalg
