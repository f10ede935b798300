// Reads the fuzzer's bytes as a graph, whole and in two splits. Anything but the same edges or an InputError is a
// fault.
#include <fstream>

#include "bsp/graph/edge_parser.hpp"
#include "bsp/graph/evidence.hpp"
#include "bsp/graph/name_table.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace bsp::graph;

struct Recorder final : EdgeSink {
  void edge(VertexId source, VertexId target, double /*weight*/) override { edges.emplace_back(source, target); }

  std::vector<std::pair<VertexId, VertexId>> edges;
};

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto corpus = fuzzing::corpus_folder(*argc, *argv);
  if (corpus.empty()) return 0;
  std::ofstream(corpus / "list") << "# a comment\nfrom;to;weight\n\"1\";2;0,5\r\n3; 4e0;7\n";
  std::ofstream(corpus / "attributes") << "% sym\n0 1 {'a': \"}\", 'weight': np.float64(2)}\n1 2 {}\n";
  std::ofstream(corpus / "named") << ",cost,to,from\n0,1.5,2,3\n#1,2,3,4\n";
  std::ofstream(corpus / "counted") << "4 3\n2\n1 3\n2 4\n3\n";
  std::ofstream(corpus / "market") << "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 0.5\n3 2 2\n";
  std::ofstream(corpus / "names") << "Roads\nfrom,to\n\" a\"\"b\",#c\n#c,-4\n";
  std::ofstream(corpus / "sides") << "% bip\n1 1\n2 -1\n";
  std::ofstream(corpus / "dimacs") << "c roads\np sp 3 2\na 1 2 5\nn 1 s\na 2 3 1\n";
  std::ofstream(corpus / "metis") << "3 2 011 1\n7 2 4\n% x\n8 1 4 3 5\n9 2 5\n";
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto text = bsp::Array<char>::copy_of({reinterpret_cast<const char*>(data), size});
  const EdgeRules rules{.weighted = true, .whole_weights = size % 5 == 0};
  const auto holds = static_cast<Holds>(size / 3 % 4);
  detail::NameTable names;
  const Reading reading{.kind = static_cast<IdKind>(size % 3),
                        .names = &names,
                        .is_text_by_flag = size % 7 < 3,
                        .is_typed = size % 11 == 0,
                        .is_metis = size % 13 == 0};
  const auto read = [&](bsp::Range bytes, Recorder& sink) {
    const bsp::TextSplit split{"input", text, bytes};
    EdgeParser(split, rules, holds, reading).parse(sink);
  };
  try {
    const bsp::TextSplit top{"input", text, {}};
    find_naming(GraphText(top), {}, rules, holds, reading);
    is_evidently_graph(top);
    Recorder whole;
    Recorder halves;
    read({0, size}, whole);
    read({0, size / 2}, halves);
    read({size / 2, size}, halves);
    if (whole.edges != halves.edges) std::abort();
  } catch (const bsp::InputError&) {  // NOLINT(bugprone-empty-catch): refusing is right
  }
  return 0;
}
