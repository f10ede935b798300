// The kernels of a search. They screen in floats, and compute the keys of the survivors in doubles, bit for bit as the
// host does. Compile them with contraction off.
#pragma once

#include "kernels/search/card.hpp"
#include "kernels/search/heap.hpp"

namespace bsp::kernels::cuda {

inline constexpr unsigned search_threads = 256;
/// This many threads share a row while it is centred.
inline constexpr unsigned centring_lanes = 32;
/// The columns of the two tiles that are in shared memory at a time.
inline constexpr unsigned screen_depth = 16;

/// Calls `visit` with a row as a pointer to its own type.
template <class Visit>
__device__ double with_row(const search::CardRows& rows, std::size_t row, Visit visit) {
  return rows.holds_doubles ? visit(static_cast<const double*>(rows.values) + row * rows.width)
                            : visit(static_cast<const float*>(rows.values) + row * rows.width);
}

/// Returns an entry, which under the cosine belongs to a row of length 1.
__device__ inline double unit_entry(const search::CardRows& rows, std::size_t row, std::size_t col) {
  const double value = with_row(rows, row, [&](const auto* entries) -> double { return entries[col]; });
  return rows.lengths == nullptr ? value : value * (1 / rows.lengths[row]);
}

__device__ inline double key_of(const search::Screening& work, std::size_t query, std::size_t row) {
  return with_row(work.queries, query, [&](const auto* left) {
    return with_row(work.base, row, [&](const auto* right) {
      const std::size_t width = work.base.width;
      const bool is_cosine = work.base.lengths != nullptr;
      if (!is_cosine && !work.levels.is_dot) return search::sum_of_terms<true>(left, right, width);
      const double product = search::sum_of_terms<false>(left, right, width);
      if (!is_cosine) return 0 - product;
      return search::cosine_key(left, right, width, product, work.queries.lengths[query], work.base.lengths[row]);
    });
  });
}

inline unsigned blocks_for(const search::Centring& work) {
  return static_cast<unsigned>((work.rows.count - 1) / (search_threads / centring_lanes) + 1);
}

/// A product of two rows in floats is off by less than (width + 8) 2^-23 |u| |v|. That is at most the same multiple of
/// (u . u + v . v) / 2, so each row's bias is lowered by its half of it.
template <class Work = search::Centring>
__global__ void centre_rows(const Work work) {
  __shared__ search::CentredSums parts[search_threads];
  const search::CardRows& rows = work.rows;
  const unsigned lane = threadIdx.x % centring_lanes;
  const std::size_t row = std::size_t{blockIdx.x} * (search_threads / centring_lanes) + threadIdx.x / centring_lanes;
  search::CentredSums sums{0, 0};
  for (std::size_t col = lane; row < rows.count && col < rows.width; col += centring_lanes) {
    const double offset = unit_entry(rows, row, col) - work.centre[col];
    // A row that is cut here gets a bias of minus infinity, so its products need only be finite.
    rows.centred[row * rows.width + col] = static_cast<float>(::fmin(::fmax(offset * work.scale, -0x1p50), 0x1p50));
    sums.squares += offset * offset;
    sums.along_centre += offset * work.centre[col];
  }
  parts[threadIdx.x] = sums;
  __syncthreads();
  if (lane != 0 || row >= rows.count) return;
  for (unsigned other = 1; other < centring_lanes; ++other) {
    sums.squares += parts[threadIdx.x + other].squares;
    sums.along_centre += parts[threadIdx.x + other].along_centre;
  }
  const auto terms = static_cast<double>(rows.width + 8);
  const double bias =
      (work.levels.bias(sums) - terms * 0x1p-24 * sums.squares) * work.scale * work.scale - terms * 0x1p-70;
  rows.biases[row] =
      search::suits_floats(::sqrt(sums.squares) * work.scale, bias) ? search::rounded_down<float>(bias) : -INFINITY;
}

/// The shared memory of a screen. The padding keeps the threads of a warp in different banks.
struct ScreenTiles {
  alignas(16) float queries[screen_depth][search::card_tile_queries + 4];
  alignas(16) float base[screen_depth][search::card_tile_rows + 4];
  /// The product of each pair, less the base row's bias.
  float scores[search::card_tile_queries][search::card_tile_rows + 1];
};

/// Copies `screen_depth` columns of some rows into `tile`, turned, with zeros beyond the edges.
template <std::size_t padded>
__device__ void load_tile(const search::CardRows& rows, std::size_t top, std::size_t left,
                          float (&tile)[screen_depth][padded]) {
  const unsigned col = threadIdx.x % screen_depth;
  for (unsigned row = threadIdx.x / screen_depth; row < padded - 4; row += search_threads / screen_depth) {
    const bool exists = top + row < rows.count && left + col < rows.width;
    tile[col][row] = exists ? rows.centred[(top + row) * rows.width + left + col] : 0;
  }
}

/// Fills `tiles.scores`. Each thread has eight queries and four base rows.
__device__ inline void score_tile(const search::Screening& work, std::size_t first_query, std::size_t first_row,
                                  ScreenTiles& tiles) {
  const unsigned top = threadIdx.x / 16 * 8;
  const unsigned left = threadIdx.x % 16 * 4;
  float sums[8][4] = {};
  for (std::size_t col = 0; col < work.base.width; col += screen_depth) {
    load_tile(work.queries, first_query, col, tiles.queries);
    load_tile(work.base, first_row, col, tiles.base);
    __syncthreads();
#pragma unroll
    for (unsigned inner = 0; inner < screen_depth; ++inner) {
#pragma unroll
      for (unsigned at = 0; at < 32; ++at)
        sums[at / 4][at % 4] =
            ::fmaf(tiles.queries[inner][top + at / 4], tiles.base[inner][left + at % 4], sums[at / 4][at % 4]);
    }
    __syncthreads();
  }
#pragma unroll
  for (unsigned at = 0; at < 32; ++at) {
    const std::size_t row = first_row + left + at % 4;
    tiles.scores[top + at / 4][left + at % 4] =
        sums[at / 4][at % 4] - (row < work.base.count ? work.base.biases[row] : 0);
  }
  __syncthreads();
}

/// One thread's list, for one query and one part of the base.
class QueryList {
 public:
  __device__ QueryList(const search::Screening& work, std::size_t query, std::size_t part)
      : work_(work), query_(query) {
    if (query >= work.queries.count || threadIdx.x >= search::card_tile_queries) return;
    heap_ = work.lists + (query * work.parts + part) * work.k;
    for (std::size_t place = 0; place < work.k; ++place) heap_[place] = {INFINITY, INT64_MAX};
    if (work.ceilings != nullptr) ceiling_ = work.ceilings[query];
    if (work.skips_self) skipped_ = work.queries.first + query - work.base.first;
    if (work.guesses != nullptr && work.guesses[query] >= 0) offer(skipped_ = work.guesses[query]);
    update_need();
  }

  /// Offers the survivors among `count` base rows from `first` on. The threads of a warp each go on to their next
  /// survivor before any computes a key, so that they compute their keys together.
  __device__ void take(const float* scores, std::size_t first, std::size_t count) {
    for (std::size_t at = 0; heap_ != nullptr; ++at) {
      while (at < count && (scores[at] < need_ || first + at == skipped_)) ++at;
      if (at == count) return;
      offer(first + at);
      update_need();
    }
  }

 private:
  __device__ void offer(std::size_t row) {
    const double key = key_of(work_, query_, row);
    if (key <= ceiling_)
      search::offer_to_heap(heap_, work_.k, {key, static_cast<std::int64_t>(work_.base.first + row)});
  }

  __device__ void update_need() {
    const double level = work_.levels.of(::fmin(ceiling_, heap_[0].key));
    need_ = search::rounded_down<float>(work_.queries.biases[query_] - level * work_.scale * work_.scale);
  }

  const search::Screening& work_;
  std::size_t query_;
  /// It is null in a thread that has no query.
  search::CardNeighbour* heap_ = nullptr;
  double ceiling_ = INFINITY;
  std::size_t skipped_ = SIZE_MAX;
  float need_ = 0;
};

inline unsigned blocks_for(const search::Screening& work) {
  return static_cast<unsigned>(((work.queries.count - 1) / search::card_tile_queries + 1) * work.parts);
}

/// A block owns the lists of one tile of queries for one part of the base, which is every `parts`-th tile of it. The
/// scores never leave its shared memory.
template <class Work = search::Screening>
__global__ void __launch_bounds__(search_threads) screen_rows(const Work work) {
  __shared__ ScreenTiles tiles;
  const std::size_t first_query = blockIdx.x / work.parts * search::card_tile_queries;
  const std::size_t part = blockIdx.x % work.parts;
  QueryList list(work, first_query + threadIdx.x, part);
  for (std::size_t first = part * search::card_tile_rows; first < work.base.count;
       first += work.parts * search::card_tile_rows) {
    score_tile(work, first_query, first, tiles);
    const std::size_t left = work.base.count - first;
    list.take(tiles.scores[threadIdx.x % search::card_tile_queries], first,
              left < search::card_tile_rows ? left : search::card_tile_rows);
  }
}

inline unsigned blocks_for(const search::Summation& work) {
  return static_cast<unsigned>(work.clusters * ((work.points.width - 1) / search_threads + 1));
}

/// A block has one cluster, and each of its threads one column. They mark that cluster's points together, a run at a
/// time, and then each adds up its column in the order of the points.
template <class Work = search::Summation>
__global__ void add_up_clusters(const Work work) {
  constexpr unsigned marks_in_a_word = sizeof(std::uint64_t);
  __shared__ std::uint64_t marks[search_threads / marks_in_a_word];
  auto* const is_member = reinterpret_cast<unsigned char*>(marks);
  const search::CardRows& points = work.points;
  const std::size_t cluster = blockIdx.x % work.clusters;
  const std::size_t col = blockIdx.x / work.clusters * search_threads + threadIdx.x;
  const bool has_column = col < points.width;
  double sum = has_column ? work.sums[cluster * points.width + col] : 0;
  for (std::size_t first = 0; first < points.count; first += search_threads) {
    const std::size_t point = first + threadIdx.x;
    is_member[threadIdx.x] =
        point < points.count && work.nearest[point].id == static_cast<std::int64_t>(cluster) ? 1 : 0;
    __syncthreads();
    for (unsigned at = 0; has_column && at < search_threads; at += marks_in_a_word) {
      if (marks[at / marks_in_a_word] == 0) continue;
      for (unsigned mark = at; mark < at + marks_in_a_word; ++mark) {
        if (is_member[mark] != 0) sum += unit_entry(points, first + mark, col);
      }
    }
    __syncthreads();
  }
  if (has_column) work.sums[cluster * points.width + col] = sum;
}

}  // namespace bsp::kernels::cuda
