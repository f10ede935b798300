// The parts of the model that the shipped apps do not use. tests/programs checks those against igraph.
#include <bsp/graph.hpp>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;
namespace graph = bsp::graph;

/// A fold of one's own, and not commutative.
struct Join {
  std::string operator()(const std::string& left, const std::string& right) const { return left + right; }
};

/// Writes down all that happens to a vertex.
struct Diary {
  using Vertex = graph::Vertex<std::string, std::string, void, int>;
  static constexpr graph::Aggregator<std::string, Join> roll{"roll"};
  static constexpr graph::Aggregator<graph::VertexId, bsp::Max> largest{"largest"};

  static void compute(Vertex& vertex, std::span<const std::string> messages) {
    vertex.value() += fmt::format("[{}", vertex.superstep());
    for (const std::string& message : messages) vertex.value() += " " + message;
    vertex.value() += "]";
    if (vertex.superstep() == 0) {
      for (const auto edge : vertex.edges())
        vertex.send(edge, fmt::format("{}>{}:{}", vertex.id(), edge.target(), edge.weight()));
      vertex.aggregate(roll, std::to_string(vertex.id() % 10));
      vertex.aggregate(largest, vertex.id());
    }
    if (vertex.superstep() == 1 && vertex.id() == 2) {
      vertex.send(*vertex.aggregated(largest), *vertex.aggregated(roll));
      return;
    }
    if (vertex.superstep() == 2) vertex.value() += vertex.aggregated(roll) ? "stale" : "";
    vertex.vote_to_halt();
  }
};

JobOptions on_the_graph(int peers, std::vector<std::string> more = {}) {
  write_file("edges.txt", "3 2 7\n1 2 5\n1 3 6\n1 2 4\n");
  write_file("vertices.txt", "18446744073709551615\n");
  more.insert(more.end(), {"--edges", "edges.txt", "--vertices", "vertices.txt"});
  return {.peers = peers, .args = more};
}

TEST(VertexProgram, SeesTheSameOnAnyPeersAndAfterARestart) {
  const std::string expected =
      "1 [0]\n"
      "2 [0][1 1>2:5 1>2:4 3>2:7][2]\n"
      "3 [0][1 1>3:6]\n"
      "18446744073709551615 [0][2 1235]\n";
  for (const int peers : awkward_peer_counts)
    EXPECT_EQ(run<graph::App<Diary>>(on_the_graph(peers)).text("values"), expected);
  for (const int round : {1, 2}) {
    JobOptions options = on_the_graph(3);
    options.kill = {.peer = 1, .round = round};
    EXPECT_EQ(run<graph::App<Diary>>(options).text("values"), expected);
  }
  EXPECT_THAT(run<graph::App<Diary>>(on_the_graph(2, {"--iterations", "0"})).text("values"),
              HasSubstr("2 [0]\n3 [0]\n"));
}

/// Every vertex announces in every superstep, with messages that are not plain.
struct Census {
  using Vertex = graph::Vertex<std::vector<int>, std::vector<int>, bsp::Sum>;
  static constexpr int default_iterations = 3;

  static void compute(Vertex& vertex, std::span<const std::vector<int>> messages) {
    vertex.value().push_back(messages.empty() ? 0 : messages[0][1]);
    vertex.send_to_neighbours({0, 1});
    vertex.send_to_neighbours({0, 10});
  }
};

TEST(VertexProgram, ACombinerFoldsMessagesOfAnyType) {
  for (const int peers : {1, 3}) {
    EXPECT_THAT(run<graph::App<Census>>(on_the_graph(peers)).text("values"),
                HasSubstr("1 0 0 0 0\n2 0 33 33 33\n3 0 11 11 11\n"));
  }
}

struct Stray {
  using Vertex = graph::Vertex<int, int>;

  static void compute(Vertex& vertex, std::span<const int> /*messages*/) { vertex.send(99, 0); }
};

TEST(VertexProgram, AMessageForNoVertexIsNamed) {
  EXPECT_TRUE(run<graph::App<Stray>>(on_the_graph(2)).failed_with("vertex 99, which the graph does not have"));
}

}  // namespace
