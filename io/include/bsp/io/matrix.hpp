#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <utility>

#include <bsp/io/error.hpp>
#include <bsp/io/options.hpp>
#include <bsp/io/shape.hpp>

namespace bsp::io {

class MatrixStorage;

/// A read-only, row-major matrix of doubles in a mapped file. Copies share the mapping, and threads may share a copy.
/// A span stays valid while any copy lives.
class Matrix {
 public:
  /// A matrix of no rows and no columns.
  Matrix() = default;
  explicit Matrix(std::shared_ptr<const MatrixStorage> storage);

  [[nodiscard]] Shape shape() const { return shape_; }

  /// The values of a run of rows. Checks their checksums, if the format has any, at first use: throws InputError.
  [[nodiscard]] std::span<const double> rows(Range range) const;
  [[nodiscard]] std::span<const double> row(std::size_t index) const { return rows({index, index + 1}); }
  [[nodiscard]] std::span<const double> values() const { return rows({0, shape_.rows}); }

  /// All values, with no look at the checksums: for peers that all read a matrix and share out its checking.
  [[nodiscard]] std::span<const double> unchecked_values() const { return values_; }

 private:
  std::shared_ptr<const MatrixStorage> storage_;
  Shape shape_;
  std::span<const double> values_;
};

/// Opens a matrix file of any known format, or a directory of parts. Values that cannot be used where they lie are
/// decoded first. Throws InputError.
Matrix read_matrix(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes row-major `values` in the format that the extension names. The file appears whole or not at all.
void write_matrix(const std::filesystem::path& path, Shape shape, std::span<const double> values,
                  const WriteOptions& options = {});

}  // namespace bsp::io
