#include "linalg/nearest/neighbour_check.hpp"

#include <fmt/format.h>

#include <bsp/core/thread_pool.hpp>

#include "linalg/nearest/reference.hpp"
#include "linalg/rows.hpp"

namespace bsp::linalg {
namespace {

/// The check of a small search looks at all pairs, up to this many products of entries.
constexpr double least_checked_products = 1 << 23;
/// A larger one looks at this share of the pairs, and computes the keys of this share of the lists.
constexpr double share_of_pairs = 1.0 / 512;
constexpr double share_of_lists = 1.0 / 8;
/// A GPU searches so much faster than the host checks that the shares must be smaller.
constexpr double share_beside_a_gpu = 1.0 / 32;
/// The entries in a run of the base, and in a group of queries, which stay in the first and the second cache.
constexpr std::size_t run_entries = std::size_t{1} << 11;
constexpr std::size_t group_entries = std::size_t{1} << 16;

[[noreturn]] void reject_list(std::size_t query, const std::string& cause) {
  throw WrongResult(fmt::format("the neighbours of row {} are wrong: {}", query, cause));
}

}  // namespace

NeighbourCheck::NeighbourCheck(const Context& context, const io::Matrix& base, const io::Matrix* queries, Metric metric)
    : context_(&context),
      base_(&base),
      queries_(queries != nullptr ? queries : &base),
      skips_self_(queries == nullptr),
      metric_(metric) {}

std::uint64_t NeighbourCheck::check(std::size_t first, std::span<const List> lists) {
  for (std::size_t index = 0; index < lists.size(); ++index) check_form(first + index, lists[index]);
  if (context_->verify == Verify::off || lists.empty()) return 0;
  const auto [base_rows, width] = base_->shape();
  const auto count = static_cast<double>(lists.size());
  const auto share_for = [&, width = width](double usual, std::size_t keys_of_a_list) {
    if (context_->verify == Verify::full) return 1.0;
    const double products = count * static_cast<double>(keys_of_a_list * width);
    return std::min(
        1.0, std::max(usual * (context_->has_gpu() ? share_beside_a_gpu : 1), least_checked_products / products));
  };
  const auto lists_in = [&](double share) { return static_cast<std::size_t>(std::ceil(count * std::min(share, 1.0))); };

  const std::size_t k = lists.front().size();
  const std::vector<std::size_t> recomputed = choose(lists_in(share_for(share_of_lists, k)), lists.size());
  share_tasks(context_->threads, recomputed.size(),
              [&](std::size_t task, int /*thread*/) { check_keys(first + recomputed[task], lists[recomputed[task]]); });
  std::uint64_t keys = recomputed.size() * k;

  // Eight times the queries against an eighth of the base are as many pairs, for an eighth of the reading.
  const double share = share_for(share_of_pairs, base_rows);
  const std::vector<std::size_t> chosen = choose(lists_in(8 * share), lists.size());
  for_each_run({0, chosen.size()}, group_entries / width, [&](Range group) {
    keys += look_for_missed_rows(first, lists, std::span(chosen).subspan(group.begin, group.size()),
                                 share * count / static_cast<double>(chosen.size()));
  });
  return keys;
}

void NeighbourCheck::check_form(std::size_t query, List list) const {
  for (std::size_t place = 0; place < list.size(); ++place) {
    const auto id = static_cast<std::size_t>(list[place].id);
    if (id >= base_->shape().rows || (skips_self_ && id == query))
      reject_list(query, fmt::format("place {} does not name another row of the base", place));
    if (place > 0 && !(list[place - 1] < list[place]))
      reject_list(query, fmt::format("row {} is out of order, or is there twice", id));
  }
}

void NeighbourCheck::check_keys(std::size_t query, List list) const {
  ReferenceRows asked(metric_);
  ReferenceRows found(metric_);
  asked.append(rows_of(*queries_, {query, query + 1}).values);
  for (const auto [key, id] : list) {
    found.clear();
    found.append(rows_of(*base_, {static_cast<std::size_t>(id), static_cast<std::size_t>(id) + 1}).values);
    const ReferenceKey expected = asked.key(0, found, 0);
    if (!expected.agrees_with(key))
      reject_list(query, fmt::format("the key of row {} is {}, and should be {}", id, key, expected.value));
  }
}

std::uint64_t NeighbourCheck::look_for_missed_rows(std::size_t first, std::span<const List> lists,
                                                   std::span<const std::size_t> chosen, double share_of_base) {
  const Shape shape = base_->shape();
  ReferenceRows asked(metric_);
  for (const std::size_t index : chosen) asked.append(rows_of(*queries_, {first + index, first + index + 1}).values);
  const std::size_t run_rows = run_entries / shape.cols + 1;
  const std::size_t all_runs = parts_of(shape.rows, run_rows);
  const std::vector<std::size_t> runs =
      choose(static_cast<std::size_t>(std::ceil(share_of_base * static_cast<double>(all_runs))), all_runs);
  std::vector loaded(context_->threads, ReferenceRows(metric_));
  std::atomic<std::uint64_t> keys = 0;
  share_tasks(context_->threads, runs.size(), [&](std::size_t task, int thread) {
    const Range run{runs[task] * run_rows, std::min(shape.rows, (runs[task] + 1) * run_rows)};
    ReferenceRows& rows = loaded[thread];
    rows.clear();
    rows.append(rows_of(*base_, run).values);
    for (std::size_t index = 0; index < chosen.size(); ++index) {
      const std::size_t query = first + chosen[index];
      const List list = lists[chosen[index]];
      for (std::size_t row = run.begin; row < run.end; ++row) {
        if (!asked.key(index, rows, row - run.begin).is_below(list.back().key) || (skips_self_ && row == query))
          continue;
        if (std::ranges::find(list, static_cast<std::int64_t>(row), &kernels::Neighbour::id) == list.end())
          reject_list(query, fmt::format("row {} is missing, though it is nearer than row {}", row, list.back().id));
      }
    }
    keys += chosen.size() * run.size();
  });
  return keys;
}

/// One index comes from each of `count` equal stretches, so that no part of the data goes without.
std::vector<std::size_t> NeighbourCheck::choose(std::size_t count, std::size_t size) {
  std::vector<std::size_t> chosen(std::min(count, size));
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    const Range stretch = io::split(size, chosen.size(), index);
    chosen[index] = stretch.begin + random_() % stretch.size();
  }
  return chosen;
}

}  // namespace bsp::linalg
