#include "bsp/cli/graph_store.hpp"

#include <bsp/core/convert.hpp>
#include <bsp/io/location.hpp>
#include <bsp/start.hpp>

#include "bsp/console.hpp"
#include "bsp/graph/stored_arrays.hpp"
#include "io/compression/gunzip.hpp"
#include "io/input_files.hpp"
#include "io/rows/dense.hpp"

namespace bsp::cli {

std::optional<std::string> store_graph(const Config& config, const std::filesystem::path& edges,
                                       const std::filesystem::path& output, std::vector<std::string> flags) {
  // By its bare name, a program of the user's in the working directory could be taken for it.
  const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  JobRequest request{.app = root / "libexec/bsp/storegraph", .args = std::move(flags), .peers = 1};
  request.args.insert(request.args.end(), {"--edges=" + edges.string(), "--output=" + output.string()});
  for (const auto& [key, entry] : config.entries()) {
    const bool is_for_reading = key.starts_with("bsp.input.") || key == "bsp.peer.memory" || key == "bsp.scratch.dir";
    if (is_for_reading && !entry.value.empty()) request.config[key] = entry.value;
  }
  request.args.emplace_back("--quiet");  // Its notes on a matrix would repeat ours.
  const JobResult result = start(request).wait();
  constexpr int bad_input = 2;
  std::string cause = result.failure ? result.failure->message : result.err;
  if (result.status == bad_input) return cause;
  if (result.status != 0) throw std::runtime_error(cause);
  console::err(fmt::format("{}Stored a graph of {} vertices and {} edges in {}\n", result.err,
                           result.counters.at("graph.vertices"), result.counters.at("graph.edges"),
                           io::without_secrets(output.native())));
  return std::nullopt;
}

std::optional<TextSplit> first_text(io::Loader& loader, const io::FileSet& input) {
  if (input.is_zarr() || !input.listing().array.empty()) return std::nullopt;
  const auto files = io::input_files(input);
  if (files.empty() || !std::filesystem::is_regular_file(files.front())) return std::nullopt;
  const io::SharedFile start = input.open(files.front());
  if (!io::is_gzip(start->start()) && io::recognise(*start) != nullptr) return std::nullopt;
  const io::SharedFile file = io::Loader(loader.options()).open(input, files.front());
  if (io::recognise(*file) != nullptr) return std::nullopt;
  return TextSplit{
      files.front(), Array<char>::view_of(file, file->text()), {}, loader.options().layout_of(files.front())};
}

bool is_worth_storing_as_graph(const io::Matrix& table) {
  constexpr std::size_t least_edges = std::size_t{1} << 16;
  const auto [rows, cols] = table.shape();
  return rows >= least_edges && (cols == 2 || cols == 3) &&
         !find_loss(table.entries({{0, rows}, {0, 2}}), ElementType::i64);
}

GraphFacts graph_facts(io::Loader& loader, const io::FileSet& input, bool verifies) {
  using graph::detail::StoredHeader;
  if (input.is_zarr() || !input.listing().array.empty() || input.all_files().size() != 1) return {};
  const std::filesystem::path path = io::input_files(input).front();
  if (!input.open(path)->start().starts_with(io::rows::magic)) return {};
  const io::SharedFile file = loader.open(input, path);
  if (io::rows::Container(file).header().graph_bytes() < sizeof(StoredHeader)) return {};
  const io::Matrix bytes(io::rows::open_graph(file)->in_place());
  StoredHeader header;
  const auto read = bytes.entries({{0, verifies ? bytes.shape().rows : sizeof header}, {0, 1}});
  std::memcpy(&header, read.data, sizeof header);
  constexpr std::array kinds{"numbers", "signed numbers", "text"};
  io::Facts facts{{"vertices", fmt::to_string(header.vertices)},
                  {"edges", fmt::to_string(header.rows[StoredHeader::out].edges)},
                  {"ids", header.id_kind < kinds.size() ? kinds[header.id_kind] : "unknown"},
                  {"weights", header.rows[StoredHeader::out].weight_bytes == 0 ? "no" : "yes"}};
  return {std::move(facts), io::rows::holds_only_a_graph(io::rows::Container(file))};
}

}  // namespace bsp::cli
