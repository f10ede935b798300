/// \file
/// A loaded graph as plain arrays, for algorithms that are not vertex programs.
#pragma once

#include <bsp/graph/edge_store.hpp>
#include <bsp/graph/ids.hpp>
#include <bsp/graph/slots.hpp>

namespace bsp::graph {

/// Call it with the present entry in a loop that walks a long array and jumps to the slots in it. Among those jumps the
/// processor does not see that the walk goes on, and the array would also push the slots' values out of the cache.
[[gnu::always_inline]] inline void read_ahead(const void* entry) {
  constexpr std::uintptr_t bytes_ahead = 2048;
  // The address may lie past the array, so it is not reached by arithmetic on pointers.
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(entry) + bytes_ahead;
  __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 0);  // NOLINT(performance-no-int-to-ptr)
}

/// The weight of each edge. They take no memory if all are 1, and they are floats if that loses nothing.
struct Weights {
  /// The weights, if floats hold them.
  Array<float> narrow;
  /// The weights, if floats do not.
  Array<double> wide;

  /// Stands for weights that are all 1.
  struct Ones {
    /// Returns 1.
    double operator[](std::size_t /*edge*/) const { return 1; }
  };

  /// Returns the weight of an edge.
  double operator[](std::size_t edge) const { return !narrow.empty() ? narrow[edge] : wide.empty() ? 1 : wide[edge]; }
  /// Returns true if every edge of this peer weighs 1.
  [[nodiscard]] bool are_ones() const { return narrow.empty() && wide.empty(); }

  /// Calls `use` with a pointer to the weights, or with Ones, so that an inner loop need not ask how they are stored.
  template <class Use>
  decltype(auto) visit(Use use) const {
    if (!narrow.empty()) return use(narrow.data());
    return wide.empty() ? use(Ones{}) : use(wide.data());
  }
};

/// The edges of one peer's vertices, in compressed sparse rows. Copies are cheap.
struct Rows {
  /// The edges of the vertex at place p are those from `starts[p]` up to `starts[p + 1]`.
  Array<std::uint32_t> starts;
  /// For each edge, the slot of its other end.
  Array<std::uint32_t> slots;
  /// For each edge, its weight.
  Weights weights;

  /// Returns the slots of the neighbours of the vertex at `place`.
  [[nodiscard]] std::span<const std::uint32_t> operator[](std::size_t place) const {
    return {slots.data() + starts[place], slots.data() + starts[place + 1]};
  }

  /// Starts to fetch the row at `place` into the cache, or its first edges if it is long. Call it a few rows ahead.
  [[gnu::always_inline]] void prefetch(std::size_t place) const {
    constexpr std::size_t edges_in_a_line = 16;
    const std::size_t end = std::min<std::size_t>(starts[place + 1], starts[place] + 16 * edges_in_a_line);
    for (std::size_t edge = starts[place]; edge < end; edge += edges_in_a_line) {
      __builtin_prefetch(slots.data() + edge);
      if (!weights.narrow.empty()) __builtin_prefetch(weights.narrow.data() + edge);
      if (!weights.wide.empty()) __builtin_prefetch(weights.wide.data() + edge);
    }
  }
};

/// Which edges a peer holds for each of its vertices.
enum class Direction : std::uint8_t {
  out,         ///< Those that leave it, in the order of the files.
  in,          ///< Those that reach it, in the order of the files.
  out_and_in,  ///< Those that leave it, and apart from them those that reach it, by the id of their source.
  both_ways,   ///< Both kinds in one row, as if the user had given `--undirected`.
  either_way   ///< Each edge of the files at least once, for an algorithm that treats its two ends alike.
};

namespace detail {

/// Rows that hold numbers in place of slots. The numbers are turned where they lie if `changeable` is the same memory.
struct NumberedRows {
  Rows rows;
  std::span<std::uint32_t> changeable{};
};

}  // namespace detail

/// Says what Graph::with_edges() makes of the edges that it is given.
struct Joining {
  /// If it is set, it joins the weights of parallel edges into one, the lightest first.
  std::function<double(double, double)> merge{};
  /// If it is true, weights are rounded to floats, which halves the memory that building the graph takes.
  bool as_floats = false;
  /// If it is true, each edge goes both ways, and the graph is symmetric.
  bool both_ways = false;
};

/// One peer's part of a graph, which does not change. Loops and repeated edges are kept. Copies are cheap.
class Graph {
 public:
  /// Takes an edge, as the numbers of its source and its target, and its weight.
  using Emit = std::function<void(std::uint32_t, std::uint32_t, double)>;

  /// Internal. A collective. Rows without starts are absent. In a graph that `is_symmetric`, `out` serves as `in` too.
  Graph(VertexIds ids, Numbering numbering, std::shared_ptr<EdgeStore> store, const detail::NumberedRows& out,
        const detail::NumberedRows& in, bool is_symmetric);

  /// Returns the peer that holds this part.
  [[nodiscard]] Peer& peer() const { return numbering_.peer(); }
  /// Returns the number of vertices in the whole graph.
  [[nodiscard]] std::uint64_t vertex_count() const { return numbering_.total(); }
  /// Returns the number of this peer's vertices. Their places count from 0.
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(ids_.own().size()); }
  /// Returns the ids and the names of the vertices.
  [[nodiscard]] const VertexIds& ids() const { return ids_; }
  /// Returns who owns which numbers.
  [[nodiscard]] const Numbering& numbering() const { return numbering_; }
  /// Returns the vertices that this peer knows.
  [[nodiscard]] const Slots& slots() const { return *slots_; }
  /// Returns the source of memory for further arrays by edge.
  [[nodiscard]] EdgeStore& store() const { return *store_; }
  /// Internal.
  [[nodiscard]] const std::shared_ptr<EdgeStore>& shared_store() const { return store_; }

  /// Returns the edges that leave this peer's vertices. Throws MisuseError if they were not loaded.
  [[nodiscard]] const Rows& out() const;
  /// Returns the edges that reach this peer's vertices. Throws MisuseError unless has_in().
  [[nodiscard]] const Rows& in() const;
  /// Returns true if in() may be called, which is so if they were asked for or the graph is_symmetric().
  [[nodiscard]] bool has_in() const { return !in_.starts.empty(); }
  /// Returns true if every edge was loaded both ways. A loop is then held once.
  [[nodiscard]] bool is_symmetric() const { return is_symmetric_; }
  /// Returns the number of edges that this peer holds, in out() or else in in().
  [[nodiscard]] std::size_t edge_count() const { return (out_.starts.empty() ? in_ : out_).slots.size(); }

  /// A collective that returns a graph of the same vertices with other edges, which any peer may emit.
  ///
  /// `produce` is called twice and must emit the same both times. It must not call a collective. Each row of the result
  /// is in the order of its targets.
  [[nodiscard]] Graph with_edges(const std::function<void(const Emit&)>& produce, const Joining& joining = {}) const;
  /// The same for a graph of new vertices, such as one for each group of the present ones. This peer owns `own_count`
  /// of them, whose numbers follow those of the peers before it. Their ids are their numbers.
  [[nodiscard]] Graph with_new_vertices(std::size_t own_count, const std::function<void(const Emit&)>& produce,
                                        const Joining& joining = {}) const;
  /// A collective that returns this graph with its in-edges too.
  [[nodiscard]] Graph with_in_edges() const;

 private:
  VertexIds ids_;
  Numbering numbering_;
  std::shared_ptr<EdgeStore> store_;
  std::shared_ptr<const Slots> slots_;
  Rows out_;
  Rows in_;
  bool is_symmetric_;
};

}  // namespace bsp::graph
