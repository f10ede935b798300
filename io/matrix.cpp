#include <fmt/format.h>

#include <bsp/io/matrix.hpp>
#include <bsp/io/matrix_writer.hpp>

#include "io/coverage.hpp"
#include "io/loader.hpp"
#include "io/matrix_target.hpp"
#include "io/prefetcher.hpp"
#include "io/widened.hpp"

namespace bsp::io {

Matrix::Matrix(std::shared_ptr<const MatrixStorage> storage, std::shared_ptr<Widened> widened, bool one_dimensional)
    : storage_(std::move(storage)),
      widened_(std::move(widened)),
      entries_(storage_->entries()),
      one_dimensional_(one_dimensional) {
  if (!widened_) widened_ = std::make_shared<Widened>(storage_, ReadOptions{}, [] { return File::scratch({}); });
  if (storage_->is_loaded_on_demand()) prefetcher_ = std::make_shared<Prefetcher>(storage_);
}

bool Matrix::is_loaded_on_demand() const { return prefetcher_ != nullptr; }

bool Matrix::exceeds_its_cache() const { return is_loaded_on_demand() && storage_->cache_limit().has_value(); }

void Matrix::prefetch(Block block) const {
  if (prefetcher_) prefetcher_->add(intersection(block, {{0, entries_.rows}, {0, entries_.cols}}));
}

const ConstMatrixRef& Matrix::unchecked_entries() const {
  if (prefetcher_) static_cast<void>(entries({{0, entries_.rows}, {0, entries_.cols}}));
  return entries_;
}

std::filesystem::path Matrix::name() const { return storage_ ? storage_->name() : std::filesystem::path(); }

std::shared_ptr<const void> Matrix::load(Block block, bool for_good) const {
  const auto require_inside = [](Range range, std::size_t size, const char* noun) {
    if (range.begin <= range.end && range.end <= size) return;
    throw std::out_of_range(
        fmt::format("{0} [{1}, {2}) lie outside a matrix of {3} {0}", noun, range.begin, range.end, size));
  };
  require_inside(block.rows, entries_.rows, "rows");
  require_inside(block.cols, entries_.cols, "columns");
  if (block.size() == 0) return nullptr;
  if (prefetcher_) prefetcher_->note_read(block);
  Lease lease = storage_->fetch(block, for_good ? Keep::for_good : Keep::while_held);
  storage_->check(block);
  return lease;
}

ConstMatrixRef Matrix::entries(Block block) const {
  static_cast<void>(load(block, true));
  return part_of(entries_, block);
}

BorrowedEntries Matrix::borrow(Block block) const {
  Lease lease = load(block, false);
  if (!lease) return {part_of(entries_, block), storage_};
  // The second of a pair is destroyed first, as a lease must be.
  return {part_of(entries_, block), std::make_shared<std::pair<decltype(storage_), Lease>>(storage_, std::move(lease))};
}

std::pair<ConstMatrixRef, std::shared_ptr<const void>> Matrix::read_as(Block block, ElementType type) const {
  const auto [stored, owner] = borrow(block);
  if (block.size() == 0) return {ConstMatrixRef(nullptr, type, stored.rows, stored.cols), nullptr};
  if (stored.has_rows_of(type)) return {stored, owner};
  const std::shared_ptr<std::byte[]> copy(new std::byte[block.size() * size_of(type)]);
  const MatrixRef converted(copy.get(), type, stored.rows, stored.cols);
  widened_->convert_block(block, converted);
  return {converted, copy};
}

std::span<const double> Matrix::rows(Range range) const {
  const Lease lease = load({range, {0, entries_.cols}}, false);
  return doubles(range);
}

std::span<const double> Matrix::doubles(Range range) const {
  if (range.empty()) return {};
  if (entries_.cols != 0 && !needs_widening(entries_))
    static_cast<void>(storage_->fetch({range, {0, entries_.cols}}, Keep::for_good));
  const double* all = needs_widening(entries_) ? widened_->doubles(range) : static_cast<const double*>(entries_.data);
  return {all + range.begin * entries_.cols, range.size() * entries_.cols};
}

Matrix read_matrix(const std::filesystem::path& path, const ReadOptions& options) {
  Loader loader(options);
  return loader.matrix_of(loader.load_matrix(loader.find(path)));
}

void write_matrix(const std::filesystem::path& path, Shape shape, std::span<const double> values,
                  const WriteOptions& options) {
  if (values.size() != dense_bytes(shape, path) / sizeof(double)) {
    throw std::logic_error(path.string() + ": " +
                           find_block_error({{0, shape.rows}, {0, shape.cols}}, values.size(), shape).value_or(""));
  }
  write_matrix(path, {values.data(), shape.rows, shape.cols}, ElementType::f64, options);
}

void write_matrix(const std::filesystem::path& path, const ConstMatrixRef& values, ElementType type,
                  const WriteOptions& options) {
  write_matrix(path, values, MatrixSpec({values.rows, values.cols}, type), options);
}

void write_matrix(const std::filesystem::path& path, const ConstMatrixRef& values, MatrixSpec spec,
                  const WriteOptions& options) {
  const Format& format = format_for(path);
  // The formats without types write every fraction as a double.
  const bool widens_anyway = !format.names_arrays && spec.type == ElementType::f64 && !is_integer(values.type);
  const bool has_its_shape = spec.shape == Shape{values.rows, values.cols};
  if (format.lay_out == nullptr && has_its_shape && (spec.type == values.type || widens_anyway)) {
    MatrixTarget target(path, spec, options);
    target.encode(values);
    return target.publish();
  }
  MatrixWriter writer(path, spec, options);
  writer.write({{0, values.rows}, {0, values.cols}}, values);
  writer.publish();
}

}  // namespace bsp::io
