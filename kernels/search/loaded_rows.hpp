#pragma once

#include <vector>

#include <bsp/kernels/search.hpp>

#include "kernels/search/routines.hpp"

namespace bsp::kernels::search {

/// Returns the fastest routines that this processor can run, and that `wanted` allows.
const RowRoutines& row_routines(CpuKernel wanted = CpuKernel::automatic);

/// Returns f32 if that holds every value of `stored` exactly, and otherwise f64.
constexpr ElementType loaded_type(ElementType stored) { return promoted(stored, ElementType::f32); }

/// A run of rows that have been found usable, as floats or doubles with exactly the stored values. They stay where they
/// lie if they are stored so. Rows are named by their numbers.
class LoadedRows {
 public:
  LoadedRows(const RowRoutines& routines, Metric metric, bool are_queries)
      : routines_(&routines), metric_(metric), are_queries_(are_queries) {}

  /// Returns the bytes that each row of `values` would take in here.
  static std::size_t bytes_for(const ConstMatrixRef& values);

  /// Replaces the rows by the `count` of `all` from number `first` on. Throws UnusableRow, unless they `are_known` to
  /// be usable.
  void load(const NumberedRows& all, std::size_t first, std::size_t count, bool are_known = false);

  [[nodiscard]] const RowRoutines& routines() const { return *routines_; }
  [[nodiscard]] std::size_t first() const { return first_; }
  [[nodiscard]] std::size_t end() const { return first_ + values_.rows; }
  [[nodiscard]] const ConstMatrixRef& values() const { return values_; }
  [[nodiscard]] bool holds_doubles() const { return values_.type == ElementType::f64; }
  [[nodiscard]] const void* row(std::size_t number) const {
    return static_cast<const std::byte*>(values_.data) + (number - first_) * row_bytes_;
  }
  /// The Euclidean length of each row under Metric::cosine, and otherwise 1.
  [[nodiscard]] const std::vector<double>& lengths() const { return lengths_; }
  [[nodiscard]] double length(std::size_t number) const { return lengths_[number - first_]; }

  /// Starts to bring `count` rows into the second-level cache. They may lie beyond the end.
  [[gnu::always_inline]] void prefetch(std::size_t number, std::size_t count) const {
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(values_.data) + (number - first_) * row_bytes_;
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t byte = 0; byte < values_.cols * (holds_doubles() ? 8 : 4); byte += 64)
        __builtin_prefetch(std::bit_cast<const void*>(start + row * row_bytes_ + byte), 0, 2);
    }
  }

  /// Sets `out` to a row, divided by its length(), less `centre`.
  CentredSums subtract(std::size_t number, const std::vector<double>& centre, double* out) const {
    return routines_->centre[holds_doubles()](row(number), 1 / length(number), centre.data(), out, values_.cols);
  }
  /// Adds a row, divided by its length(), to `sums`.
  void add_to(std::size_t number, double* sums) const {
    routines_->add[holds_doubles()](row(number), 1 / length(number), sums, values_.cols);
  }
  /// Returns the key between one of these rows and one of `others`.
  [[nodiscard]] double key(std::size_t number, const LoadedRows& others, std::size_t other) const;

 private:
  void require_usable(std::size_t number, double squared_length) const;

  const RowRoutines* routines_;
  Metric metric_;
  bool are_queries_;
  std::size_t first_ = 0;
  ConstMatrixRef values_;
  std::size_t row_bytes_ = 0;
  std::vector<double> lengths_;
  std::vector<std::byte> converted_;
};

}  // namespace bsp::kernels::search
