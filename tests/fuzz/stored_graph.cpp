// Reads the fuzzer's bytes as the arrays of a stored graph, in the shares of three peers. Anything but rows that stay
// within the graph or an InputError is a fault.
#include <cstdlib>
#include <fstream>

#include "bsp/graph/stored_arrays.hpp"
#include "io/storage.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using bsp::graph::detail::StoredArrays;
using bsp::graph::detail::StoredHeader;

/// Writes the graph `a b 0.5`, `b a 2`, with its names or with the numbers 0 and 1.
void write_seed(const std::filesystem::path& path, bsp::graph::IdKind kind) {
  const bool has_names = kind == bsp::graph::IdKind::text;
  std::ofstream file(path, std::ios::binary);
  const auto add = [&](const auto& values) { file.write(reinterpret_cast<const char*>(&values), sizeof values); };
  StoredHeader header{.id_kind = static_cast<std::uint64_t>(kind), .vertices = 2, .letters = has_names ? 2U : 0U};
  header.rows.fill({.edges = 2, .weight_bytes = sizeof(float)});
  add(header);
  add(std::array<std::uint64_t, 2>{0, 1});
  if (has_names) {
    add(std::array<std::uint64_t, 2>{1, 2});
    add(std::array<char, 8>{'a', 'b'});
  }
  for (std::size_t set = 0; set < header.rows.size(); ++set) {
    add(std::array<std::uint32_t, 4>{0, 1, 2});
    add(std::array<std::uint32_t, 2>{1, 0});
    add(std::array{0.5F, 2.0F});
  }
}

void read_share(const StoredArrays& stored, StoredHeader::RowSet set, bsp::Range own) {
  const bsp::graph::detail::Texts texts = stored.texts(own);
  const bsp::graph::Rows rows = stored.rows(set, own, true);
  if (stored.ids(own).size() != own.size()) std::abort();
  for (std::size_t vertex = 0; vertex < own.size(); ++vertex) {
    if (texts.size() != 0 && texts.ends[vertex] > texts.letters.size()) std::abort();
    for (std::size_t edge = rows.starts[vertex]; edge < rows.starts[vertex + 1]; ++edge) {
      [[maybe_unused]] const volatile double weight = rows.weights[edge];
      if (rows.slots[edge] >= stored.vertex_count()) std::abort();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto corpus = fuzzing::corpus_folder(*argc, *argv);
  if (corpus.empty()) return 0;
  write_seed(corpus / "names", bsp::graph::IdKind::text);
  write_seed(corpus / "numbers", bsp::graph::IdKind::numbers);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr int peers = 3;
  const fuzzing::Input input(data, size, "graph.rows");
  const bsp::ConstMatrixRef bytes{input.file->bytes().data(), bsp::ElementType::u8, size, 1};
  try {
    const StoredArrays stored(bsp::io::Matrix(std::make_shared<bsp::io::StorageInFile>(input.file, bytes)));
    for (const auto set : {StoredHeader::out, StoredHeader::in, StoredHeader::both_ways}) {
      for (int peer = 0; peer < peers; ++peer) read_share(stored, set, stored.share(set, peer, peers));
    }
  } catch (const bsp::InputError&) {  // NOLINT(bugprone-empty-catch): refusing is right
  }
  return 0;
}
