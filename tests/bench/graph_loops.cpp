// The plain loops that the graph apps are measured against. Each prints its seconds.
//
//   bench_graph_loops pagerank EDGES   one iteration of a pull loop over compressed rows, on two threads
//   bench_graph_loops bfs EDGES        a search from vertex 0 with a queue, with edges both ways
#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <vector>

#include <bsp/core/thread_pool.hpp>
#include <bsp/graph/large_vector.hpp>

#include "io/mapped_file.hpp"

namespace {

using bsp::graph::LargeVector;
using Clock = std::chrono::steady_clock;
using Edges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// Numbers the vertices from 0 with no gaps, in the order of their ids, and returns their count.
std::size_t read(const char* path, Edges& edges) {
  const bsp::io::MappedFile file(path);
  std::vector<std::uint32_t> numbers;
  for (const char *at = file.text().data(), *end = at + file.text().size(); at < end;) {
    auto& [source, target] = edges.emplace_back();
    at = std::from_chars(std::from_chars(at, end, source).ptr + 1, end, target).ptr + 1;
    numbers.resize(std::max<std::size_t>(numbers.size(), std::max(source, target) + 2));
    numbers[source] = numbers[target] = 1;
  }
  std::exclusive_scan(numbers.begin(), numbers.end(), numbers.begin(), 0U);
  for (auto& [source, target] : edges) std::tie(source, target) = std::pair(numbers[source], numbers[target]);
  return numbers.back();
}

/// For each vertex, the sources of the edges that lead to it, in order.
struct Sources {
  Sources(const Edges& edges, std::size_t count) : starts(count + 2), entries(edges.size()) {
    for (const auto& [source, target] : edges) ++starts[target + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const auto& [source, target] : edges) entries[starts[target + 1]++] = source;
    for (std::size_t vertex = 0; vertex < count; ++vertex)
      std::sort(entries.begin() + starts[vertex], entries.begin() + starts[vertex + 1]);
  }

  [[nodiscard]] std::span<const std::uint32_t> of(std::size_t vertex) const {
    return {entries.data() + starts[vertex], entries.data() + starts[vertex + 1]};
  }

  LargeVector<std::uint32_t> starts;
  LargeVector<std::uint32_t> entries;
};

void pagerank(const Edges& edges, std::size_t count) {
  constexpr int iterations = 20;
  const Sources sources(edges, count);
  LargeVector<double> inverse_degrees(count);
  for (const auto& [source, target] : edges) ++inverse_degrees[source];
  for (double& degree : inverse_degrees) degree = degree == 0 ? 0 : 1 / degree;
  LargeVector<double> ranks(count, 1 / static_cast<double>(count));
  LargeVector<double> shares(count);
  // Threads take chunks as they come, because the vertices differ greatly in their numbers of edges.
  constexpr int threads = 2;
  constexpr std::size_t chunks = 256;
  const auto for_each_chunk = [&](const auto& work) {
    bsp::share_tasks(threads, chunks,
                     [&](std::size_t chunk, int /*thread*/) { work(chunk, bsp::io::split(count, chunks, chunk)); });
  };
  const auto start = Clock::now();
  for (int iteration = 0; iteration < iterations; ++iteration) {
    std::array<double, chunks> dangling{};
    for_each_chunk([&](std::size_t chunk, bsp::io::Range vertices) {
      double sum = 0;
      for (std::size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
        shares[vertex] = ranks[vertex] * inverse_degrees[vertex];
        sum += inverse_degrees[vertex] == 0 ? ranks[vertex] : 0;
      }
      dangling[chunk] = sum;
    });
    const double base = (0.15 + 0.85 * std::reduce(dangling.begin(), dangling.end())) / static_cast<double>(count);
    for_each_chunk([&](std::size_t /*chunk*/, bsp::io::Range vertices) {
      for (std::size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
        double inflow = 0;
        for (const std::uint32_t source : sources.of(vertex)) inflow += shares[source];
        ranks[vertex] = base + 0.85 * inflow;
      }
    });
  }
  std::printf("%g %.17g\n", std::chrono::duration<double>(Clock::now() - start).count() / iterations, ranks.front());
}

void bfs(Edges edges, std::size_t count) {
  for (std::size_t edge = edges.size(); edge-- > 0;)
    edges.emplace_back(+edges[edge].second, +edges[edge].first);  // Copies, since the vector may move.
  const Sources neighbours(edges, count);
  const auto start = Clock::now();
  std::vector<std::int64_t> hops(count, -1);
  std::vector<std::uint32_t> queue{0};
  queue.reserve(count);
  hops[0] = 0;
  for (std::size_t head = 0; head < queue.size(); ++head) {
    for (const std::uint32_t next : neighbours.of(queue[head])) {
      if (hops[next] >= 0) continue;
      hops[next] = hops[queue[head]] + 1;
      queue.push_back(next);
    }
  }
  std::printf("%g %ld\n", std::chrono::duration<double>(Clock::now() - start).count(), hops.back());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  Edges edges;
  const std::size_t count = read(argv[2], edges);
  std::string_view(argv[1]) == "bfs" ? bfs(edges, count) : pagerank(edges, count);
}
