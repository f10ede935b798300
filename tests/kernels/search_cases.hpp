// Data on which a screen could go wrong, and the checks that every Searcher must pass on it.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include <bsp/core/convert.hpp>
#include <bsp/kernels/search.hpp>

namespace search_cases {

using namespace bsp::kernels;

/// Makes an entry from its place and from a normal random number.
struct Kind {
  const char* name;
  bsp::ElementType type;
  double (*entry)(std::size_t row, std::size_t col, double noise);
};

inline const Kind kinds[] = {
    {"plain", bsp::ElementType::f32, [](auto, auto, double noise) { return noise; }},
    {"far from zero", bsp::ElementType::f32, [](auto, auto, double noise) { return 1e4 + noise; }},
    {"near duplicates", bsp::ElementType::f64,
     [](auto row, auto col, double noise) { return std::sin(double(row % 3 * 7 + col + 1)) + 1e-9 * noise; }},
    {"ties", bsp::ElementType::i8,
     [](auto, auto col, double noise) { return col % 16 == 0 ? 1.0 + (noise > 0) : 1.0; }},
    {"wild lengths", bsp::ElementType::f64,
     [](auto row, auto, double noise) { return noise * std::pow(10.0, double(row % 29) * 9 - 130); }},
    // The first column sets the scale of int8, and all others then round the same way, so the bound is nearly met.
    {"worst rounding", bsp::ElementType::f32,
     [](auto row, auto col, double noise) {
       return (double(row % 3) - 1) * (col == 0 ? 127 : 100.49 + 0.005 * noise) + (row % 3 == 1 ? 1e-3 : 0);
     }},
    // In int16 and in floats the products of these rows are mostly rounding.
    {"close calls", bsp::ElementType::f32,
     [](auto row, auto, double noise) { return double(row % 3) * 1000 + 1 + 0.03 * noise; }},
};
inline constexpr Metric metrics[] = {Metric::l2, Metric::cosine, Metric::dot};

struct Rows {
  Rows(const Kind& kind, std::size_t count, std::size_t width, unsigned seed)
      : bytes(count * width * size_of(kind.type)) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    Dense exact(count, width);
    for (std::size_t at = 0; at < exact.values.size(); ++at)
      exact.values[at] = kind.entry(at / width, at % width, normal(random));
    const bsp::MatrixRef stored(bytes.data(), kind.type, count, width);
    bsp::convert(exact.ref(), stored);
    all = {stored};
  }

  [[nodiscard]] NumberedRows part(std::size_t first, std::size_t end) const {
    return {all.values.part(first, 0, end - first, all.values.cols), first};
  }

  std::vector<std::byte> bytes;
  NumberedRows all;
};

using Maker = std::function<std::unique_ptr<Searcher>(Metric)>;
using Lists = std::vector<std::vector<Neighbour>>;

/// Returns the nearest rows without any screen or heap: a search of one row computes its key, and these are sorted.
/// tests/programs compares the keys themselves with NumPy's.
inline Lists sorted_keys(const NumberedRows& queries, const NumberedRows& base, Metric metric, std::size_t k,
                         bool skips_self) {
  const auto device = open(select("cpu"));
  const auto plain = device->searcher({.metric = metric});
  Lists lists(queries.values.rows);
  for (std::size_t row = 0; row < base.values.rows; ++row) {
    NeighbourLists one(0, lists.size(), 1);
    plain->search(queries, {base.values.part(row, 0, 1, base.values.cols), row}, Pairing::all, one);
    for (std::size_t query = 0; query < lists.size(); ++query) {
      if (!skips_self || query != row) lists[query].push_back(one.finish(query).front());
    }
  }
  for (std::vector<Neighbour>& list : lists) {
    std::ranges::sort(list);
    list.resize(k);
  }
  return lists;
}

inline Lists finished(NeighbourLists& lists, std::size_t count) {
  Lists copies(count);
  for (std::size_t query = 0; query < count; ++query)
    std::ranges::copy(lists.finish(query), std::back_inserter(copies[query]));
  return copies;
}

/// Searches a base in two blocks, first for other rows and then for its own.
inline bool finds_neighbours(const Maker& make, const Kind& kind, Metric metric, std::size_t count, std::size_t width) {
  constexpr std::size_t k = 5;
  const Rows base(kind, count, width, 1);
  const Rows queries(kind, 13, width, 2);
  const auto searcher = make(metric);
  const auto search = [&](const NumberedRows& asked, Pairing pairing) {
    NeighbourLists lists(0, asked.values.rows, k);
    searcher->search(asked, base.part(count / 3, count), pairing, lists);
    searcher->search(asked, base.part(0, count / 3), pairing, lists);
    return finished(lists, asked.values.rows);
  };
  return search(queries.all, Pairing::all) == sorted_keys(queries.all, base.all, metric, k, false) &&
         search(base.all, searcher->pairs_mutually() ? Pairing::mutual : Pairing::others) ==
             sorted_keys(base.all, base.all, metric, k, true);
}

/// Assigns points twice, the second time with guesses of which some are wrong.
inline bool assigns_points(const Maker& make, const Kind& kind, Metric metric, std::size_t count, std::size_t width,
                           std::size_t clusters) {
  const Rows points(kind, count, width, 1);
  Dense centres(clusters, width);
  bsp::convert(Rows(kind, clusters, width, 3).all.values, centres.ref());
  const Lists nearest = sorted_keys(points.all, {centres.ref()}, metric, 1, false);
  Dense wide(count, width);
  bsp::convert(points.all.values, wide.ref());
  ClusterTotals expected{Dense(clusters, width), std::vector<std::int64_t>(clusters)};
  std::vector<std::int32_t> expected_labels(count);
  for (std::size_t point = 0; point < count; ++point) {
    const auto [key, label] = nearest[point].front();
    expected_labels[point] = static_cast<std::int32_t>(label);
    ++expected.members[label];
    expected.inertia += key;
    const double length =
        metric == Metric::cosine ? std::sqrt(squared_distance(wide.row(point), std::vector<double>(width))) : 1;
    for (std::size_t col = 0; col < width; ++col) expected.sums(label, col) += wide(point, col) * (1 / length);
  }
  const auto searcher = make(metric);
  std::vector<std::int32_t> labels(count, -1);
  for (int turn = 0; turn < 2; ++turn) {
    ClusterTotals totals{Dense(clusters, width), std::vector<std::int64_t>(clusters)};
    searcher->assign(points.all, centres, labels, totals);
    if (labels != expected_labels || totals.members != expected.members || totals.inertia != expected.inertia ||
        totals.sums.values != expected.sums.values) {
      return false;
    }
    for (std::size_t point = 0; point < count; point += 3) labels[point] = static_cast<std::int32_t>(clusters - 1);
  }
  return true;
}

inline void expect_exact_results(const Maker& make, std::size_t count, std::size_t width) {
  for (const Kind& kind : kinds) {
    for (const Metric metric : metrics) {
      SCOPED_TRACE(testing::Message() << kind.name << ", metric " << static_cast<int>(metric) << ", width " << width);
      EXPECT_TRUE(finds_neighbours(make, kind, metric, count, width));
      EXPECT_TRUE(assigns_points(make, kind, metric, count, width, 70));
    }
  }
}

}  // namespace search_cases
