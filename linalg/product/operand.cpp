#include "linalg/product/operand.hpp"

#include <fmt/format.h>

#include <mutex>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>

namespace bsp::linalg::product {

Operand::Operand(const char* label, io::Matrix whole, Block part, ElementType arithmetic, bool is_copied)
    : label_(label),
      whole_(std::move(whole)),
      part_(part),
      arithmetic_(arithmetic),
      values_(whole_.place().part(part.rows.begin, part.cols.begin, part.rows.size(), part.cols.size())) {
  if (!is_copied) return;
  copy_ = std::make_unique_for_overwrite<std::byte[]>(part.size() * size_of(values_.type));
  values_ = {copy_.get(), values_.type, values_.rows, values_.cols};
}

/// Verifies the checksums, and looks for integers that the arithmetic would round.
void Operand::check(Block block, int threads) {
  const bool by_columns = whole_.place().by_columns;
  std::mutex mutex;
  io::parallel_for(threads, by_columns ? block.cols : block.rows, [&](Range lines) {
    const Block some = by_columns ? Block{block.rows, lines} : Block{lines, block.cols};
    const auto [entries, owner] = whole_.borrow(some);
    auto loss = is_integer(entries.type) ? find_loss(entries, arithmetic_) : std::nullopt;
    if (!loss) return;
    loss->row += some.rows.begin;
    loss->col += some.cols.begin;
    const std::lock_guard lock(mutex);
    rounded_integer_ = fmt::format("in {}, {}", label_, loss->describe());
  });
}

void Operand::check_slice(const Group& group, int threads) {
  const auto [rows, cols] = whole_.shape();
  check(whole_.place().by_columns ? Block{{0, rows}, group.part(cols)} : Block{group.part(rows), {0, cols}}, threads);
  is_loaded_ = true;
}

io::BorrowedEntries Operand::borrow(Range rows, int threads) {
  if (is_loaded_) return {};
  const Block block{{part_.rows.begin + rows.begin, part_.rows.begin + rows.end}, part_.cols};
  // The threads should share the work of the checksums, unless the entries have to be loaded first.
  io::BorrowedEntries held = whole_.is_loaded_on_demand() ? whole_.borrow(block) : io::BorrowedEntries{};
  check(block, threads);
  return held;
}

void Operand::load(int threads) {
  if (!is_loaded_) loaded_ = borrow({0, part_.rows.size()}, threads);
  is_loaded_ = true;
}

void Operand::gather(Group& sharers, int threads) {
  // In each step a member gets this much in all, so the messages take little memory beside the copy.
  constexpr std::size_t step_bytes = std::size_t{16} << 20;
  const std::size_t row_bytes = values_.cols * size_of(values_.type);
  const std::size_t steps = values_.rows * row_bytes / step_bytes + 1;
  const auto rows_of = [&](int member, std::size_t step) {
    const Range all = io::split(values_.rows, sharers.count(), member);
    const Range some = io::split(all.size(), steps, step);
    return Range{all.begin + some.begin, all.begin + some.end};
  };
  const auto in_file = [&](Range rows) {
    return Block{{part_.rows.begin + rows.begin, part_.rows.begin + rows.end}, part_.cols};
  };
  whole_.prefetch(in_file(sharers.part(values_.rows)));
  for (std::size_t step = 0; step < steps; ++step) {
    const Block mine = in_file(rows_of(sharers.index(), step));
    const io::BorrowedEntries held = borrow(rows_of(sharers.index(), step), threads);
    std::vector<std::byte> bytes(mine.rows.size() * row_bytes);
    convert(whole_.place().part(mine.rows.begin, mine.cols.begin, mine.rows.size(), mine.cols.size()),
            {bytes.data(), values_.type, mine.rows.size(), mine.cols.size()});
    const auto all = sharers.all_gather(Array(std::move(bytes)));
    for (int member = 0; member < sharers.count(); ++member)
      std::ranges::copy(all[member], copy_.get() + rows_of(member, step).begin * row_bytes);
  }
  is_loaded_ = true;
}

}  // namespace bsp::linalg::product
