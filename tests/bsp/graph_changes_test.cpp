// Programs that change their graph, read in-edges, have a master step or traverse. tests/programs checks msf, which
// contracts edges and keeps findings, against NetworkX.
#include <fmt/ranges.h>

#include <bsp/graph.hpp>

#include "tests/support/jobs.hpp"

namespace {

using namespace support;

JobOptions with_edges(const std::string& edges, int peers, std::vector<std::string> more = {}) {
  write_file("edges.txt", edges);
  more.insert(more.end(), {"--edges", "edges.txt"});
  return {.peers = peers, .args = more};
}

/// Asks for changes that conflict, and then writes down what each vertex has and hears.
struct Editor {
  using Vertex = bsp::graph::Vertex<std::string, std::string, void, double>;
  static constexpr bool changes_graph = true;
  static constexpr bool reads_in_edges = true;

  static void edit(Vertex& vertex) {
    vertex.value() = fmt::format("old{}", vertex.id());
    vertex.add_vertex(9, fmt::format("from{}", vertex.id()));
    if (vertex.id() == 1) {
      vertex.add_edge(2, 0.25);  // Removals come first, whatever the order of the calls.
      vertex.remove_edge(2);
      vertex.add_vertex(2, "ignored");
      vertex.remove_edge(77, 78);
      for (const bsp::graph::VertexId to : {3, 5, 6, 9}) vertex.send(to, fmt::format("to{}", to));
    }
    if (vertex.id() == 2) vertex.remove_vertex(3);
    if (vertex.id() == 3) vertex.merge_with(1);
    if (vertex.id() == 5) vertex.merge_with(6);
    if (vertex.id() == 6) vertex.merge_with(4);
    if (vertex.id() == 7) {
      vertex.remove_vertex(7);
      vertex.add_edge({8, 7}, 3);
    }
  }

  static void compute(Vertex& vertex, std::span<const std::string> messages) {
    if (vertex.superstep() == 0) edit(vertex);
    for (const std::string& message : messages) vertex.value() += " " + message;
    if (vertex.superstep() == 1) {
      for (const auto edge : vertex.in_edges()) vertex.send(edge, fmt::format("back{}", vertex.id()));
    }
    if (vertex.superstep() < 2) return;
    for (const auto edge : vertex.edges()) {
      const auto [source, target] = edge.original_ends();
      vertex.value() += fmt::format(" >{}({}-{})", edge.target(), source, target);
    }
    for (const auto edge : vertex.in_edges()) vertex.value() += fmt::format(" <{}:{}", edge.source(), edge.weight());
    vertex.vote_to_halt();
  }
};

TEST(ChangingGraph, ConflictsEndTheSameOnAnyPeersAndAfterARestart) {
  const std::string edges = "1 2 1\n1 2 2\n1 3 3\n3 1 4\n4 5 5\n5 5 6\n6 1 7\n2 5 8\n7 1 9\n";
  const auto check = [](const JobOptions& options) {
    const auto result = run<bsp::graph::App<Editor>>(options);
    EXPECT_EQ(result.text("values"),
              "1 old1 back2 >2(1-2) <4:7\n"
              "2 old2 back4 >4(2-5) <1:0.25\n"
              "4 old4 to5 to6 back1 back4 >1(6-1) >4(5-5) <2:8 <4:6\n"
              "7  <8:3\n"
              "8  back7 >7(8-7)\n"
              "9 from1 to9\n");
    EXPECT_EQ(result.text("graph"), "source,target,weight\n1,2,0.25\n2,4,8\n4,1,7\n4,4,6\n8,7,3\n");
  };
  for (const int peers : awkward_peer_counts) check(with_edges(edges, peers, {"--output-graph", "changed.csv"}));
  for (const int round : {1, 2}) {
    JobOptions options = with_edges(edges, 3, {"--output-graph", "changed.csv"});
    options.kill = {.peer = 1, .round = round};
    check(options);
  }
}

/// It has not said that it changes the graph, nor that it reads in-edges.
struct Undeclared {
  using Vertex = bsp::graph::Vertex<std::size_t, int>;

  static void compute(Vertex& vertex, std::span<const int> /*messages*/) {
    if (vertex.id() == 1) vertex.remove_vertex(1);
    if (vertex.id() == 3) vertex.value() = vertex.in_degree();
    vertex.vote_to_halt();
  }
};

TEST(ChangingGraph, WhatAProgramHasNotDeclaredIsNamed) {
  EXPECT_TRUE(run<bsp::graph::App<Undeclared>>(with_edges("1 2\n", 2)).failed_with("changes_graph"));
  EXPECT_TRUE(run<bsp::graph::App<Undeclared>>(with_edges("3 2\n", 2)).failed_with("without its in-edges"));
}

/// The master step keeps the total of the lengths of the names so far, and ends the program once that passes 20.
struct Steered {
  using Vertex = bsp::graph::Vertex<std::string, int, bsp::Sum>;
  static constexpr bsp::graph::Aggregator<std::size_t, bsp::Sum> letters{"letters"};
  std::size_t state = 0;

  void master(bsp::graph::Master& master) {
    state += master.aggregated(letters).value_or(0);
    if (state > 20) master.halt();
  }

  void compute(Vertex& vertex, std::span<const int> /*messages*/) const {
    vertex.value() += fmt::format("{}{}", vertex.name(), state);
    vertex.aggregate(letters, vertex.name().size());
  }
};

TEST(MasterStep, ItsStateReachesEveryVertexAndSurvivesARestart) {
  for (const int round : {1, 2, 3}) {
    JobOptions options = with_edges("ann bo\nbo ann\nbo eve\n", 3);
    options.kill = {.peer = 0, .round = round};
    EXPECT_EQ(run<bsp::graph::App<Steered>>(options).text("values"),
              "ann ann0ann8ann16\nbo bo0bo8bo16\neve eve0eve8eve16\n");
  }
}

/// Searches from vertex 0, and does not go on from an odd vertex.
class EvenSearch final : public bsp::graph::GraphApp {
  [[nodiscard]] bsp::graph::Needs needs(const bsp::Peer& /*peer*/) const override {
    return {.direction = bsp::graph::Direction::out_and_in};
  }

  void run(bsp::graph::Graph& graph, bsp::graph::Results& results) override {
    std::vector<std::int64_t> levels(graph.size(), -1);
    bsp::graph::Frontier frontier(graph);
    if (const auto place = graph.ids().find(0)) frontier.add(*place);
    for (const int level : graph.peer().rounds(INT_MAX, frontier, levels)) {
      const auto visit = [&](std::uint32_t place) {
        levels[place] = level;
        return graph.ids().own()[place] % 2 == 0;
      };
      if (!traverse(frontier, visit)) break;
    }
    results.write<std::int64_t>("level", levels);
  }
};

TEST(Traversal, PushingAndPullingFindWhatAQueueDoes) {
  constexpr std::size_t count = 500;
  std::vector<std::vector<std::size_t>> targets(count);
  std::string edges;
  for (std::size_t source = 0; source < count; ++source) {
    for (std::size_t step = 1; step <= 7; ++step)
      edges += fmt::format("{} {}\n", source,
                           targets[source].emplace_back((source * source / 3 + step * step * 37) % count));
  }
  std::vector<int> levels(count, -1);
  levels[0] = 0;
  std::vector<std::size_t> queue{0};
  for (std::size_t at = 0; at < queue.size(); ++at) {
    for (const std::size_t target : targets[queue[at]]) {
      if (levels[target] >= 0) continue;
      levels[target] = levels[queue[at]] + 1;
      if (target % 2 == 0) queue.push_back(target);
    }
  }
  std::string expected;
  for (std::size_t vertex = 0; vertex < count; ++vertex) expected += fmt::format("{} {}\n", vertex, levels[vertex]);
  ASSERT_GT(queue.size(), count / 8);
  for (const int peers : awkward_peer_counts)
    EXPECT_EQ(run<EvenSearch>(with_edges(edges, peers)).text("values"), expected);
}

}  // namespace
