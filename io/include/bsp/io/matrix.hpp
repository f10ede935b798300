#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <utility>

#include <bsp/core/matrix_ref.hpp>
#include <bsp/io/error.hpp>
#include <bsp/io/options.hpp>
#include <bsp/io/shape.hpp>

namespace bsp::io {

class MatrixStorage;
class Prefetcher;
class Widened;

/// The shape and the element type of a matrix that is to be written.
struct MatrixSpec {
  /// Describes a matrix of `size` whose entries are `stored`.
  MatrixSpec(Shape size, ElementType stored) : shape(size), type(stored) {}

  /// Describes one column of `size` entries, which a `.npy` file stores as an array of one dimension.
  static MatrixSpec vector(std::size_t size, ElementType stored) {
    MatrixSpec spec({size, 1}, stored);
    spec.one_dimensional = true;
    return spec;
  }

  /// The numbers of rows and of columns.
  Shape shape;
  /// The type that the file stores.
  ElementType type;
  /// If it is true, a format of arrays stores the one column or the one row as an array of one dimension.
  bool one_dimensional = false;
};

/// A rectangle of a matrix as row-major values of T. It keeps its memory alive, and copies share that memory.
template <class T>
struct BlockView {
  /// The address of the first value.
  const T* data = nullptr;
  /// The number of rows.
  std::size_t rows = 0;
  /// The number of columns.
  std::size_t cols = 0;
  /// The values from the start of one row to the start of the next.
  std::size_t stride = 0;
  /// Keeps `data` valid.
  std::shared_ptr<const void> owner;

  /// Returns one row, counted from the top of the block. The index is not checked.
  [[nodiscard]] std::span<const T> row(std::size_t index) const { return {data + index * stride, cols}; }
};

/// Entries in a file's own type and layout, which stay where they are as long as this or a copy of it exists.
struct BorrowedEntries {
  /// Where they lie.
  ConstMatrixRef entries;
  /// Keeps `entries` valid.
  std::shared_ptr<const void> owner;
};

/// A read-only matrix in a mapped file. Copies share the mapping, and threads may share a copy.
///
/// Every call that returns entries first verifies their checksums, if the format has any, unless its name says
/// "unchecked". It throws InputError if they are damaged, and std::out_of_range if they lie outside the matrix.
///
/// A matrix in a store, or in a format of compressed chunks, is fetched and decoded as its entries are asked for. Such
/// a call blocks until they are there, and throws InputError for a fault in that part of the file.
class Matrix {
 public:
  /// Makes a matrix of no rows and no columns.
  Matrix() = default;
  /// Internal.
  explicit Matrix(std::shared_ptr<const MatrixStorage> storage, std::shared_ptr<Widened> widened = nullptr,
                  bool one_dimensional = false);

  /// Returns the numbers of rows and of columns.
  [[nodiscard]] Shape shape() const { return {entries_.rows, entries_.cols}; }
  /// Returns the name of the file, for messages. It is empty for a matrix that has none.
  [[nodiscard]] std::filesystem::path name() const;
  /// Returns the type that the file stores. Text and SequenceFiles count as f64.
  [[nodiscard]] ElementType element_type() const { return entries_.type; }
  /// Returns true if the file holds an array of one dimension, which this matrix shows as one column.
  [[nodiscard]] bool is_one_dimensional() const { return one_dimensional_; }

  /// Returns `block` as values of T.
  ///
  /// The view points into the mapping if the file stores rows of T, and otherwise holds a converted copy of this block
  /// alone. Throws InputError if an entry does not fit T. An integer that must be rounded draws one note.
  template <Element T>
  [[nodiscard]] BlockView<T> read(Block block) const {
    auto [values, owner] = read_as(block, element_type_of<T>);
    return {static_cast<const T*>(values.data), values.rows, values.cols, values.stride, std::move(owner)};
  }

  /// Returns `block` where it lies, in the file's own type and layout, as kernels::Device::gemm() takes it.
  /// The reference is valid while any copy of this Matrix exists.
  [[nodiscard]] ConstMatrixRef entries(Block block) const;
  /// The same, but only until the result is destroyed. If is_loaded_on_demand(), the cache may then drop the entries,
  /// so this call and read() can pass over a matrix that is larger than the scratch directory.
  [[nodiscard]] BorrowedEntries borrow(Block block) const;

  /// Returns all entries where they lie, without verifying checksums.
  ///
  /// Damaged data is returned without an error. Use this only if some peer verifies each entry with entries() before
  /// the job publishes its result.
  [[nodiscard]] const ConstMatrixRef& unchecked_entries() const;

  /// Returns true if entries are fetched or decoded when they are first asked for.
  [[nodiscard]] bool is_loaded_on_demand() const;
  /// Returns true if it is loaded on demand, into a cache that is too small for all of it.
  [[nodiscard]] bool exceeds_its_cache() const;
  /// Starts to fetch and decode `block` in the background, from its top down, and returns at once. Call it with what
  /// this process is going to read. It does nothing unless is_loaded_on_demand(), and it reports no error.
  void prefetch(Block block) const;
  /// Returns where all entries lie, or will lie, and loads none. If is_loaded_on_demand(), an entry may be read only
  /// while entries() or borrow() keeps it. Otherwise this is what unchecked_entries() returns.
  [[nodiscard]] const ConstMatrixRef& place() const { return entries_; }

  /// Returns a run of rows as doubles. The span is valid while any copy of this Matrix exists.
  ///
  /// If the file does not store rows of doubles, they are converted at first use and kept, in one copy for all
  /// processes of the job on this host. Use read() to pass over a large file without keeping it.
  [[nodiscard]] std::span<const double> rows(Range range) const;
  /// Returns one row as doubles, in the same way as rows().
  [[nodiscard]] std::span<const double> row(std::size_t index) const { return rows({index, index + 1}); }
  /// Returns all entries as doubles in row-major order, in the same way as rows().
  [[nodiscard]] std::span<const double> values() const { return rows({0, entries_.rows}); }

  /// Returns what values() does, without verifying checksums. See unchecked_entries() for the risk.
  [[nodiscard]] std::span<const double> unchecked_values() const { return doubles({0, entries_.rows}); }

 private:
  [[nodiscard]] std::pair<ConstMatrixRef, std::shared_ptr<const void>> read_as(Block block, ElementType type) const;
  [[nodiscard]] std::span<const double> doubles(Range range) const;
  [[nodiscard]] std::shared_ptr<const void> load(Block block, bool for_good) const;

  std::shared_ptr<const MatrixStorage> storage_;
  std::shared_ptr<Widened> widened_;
  std::shared_ptr<Prefetcher> prefetcher_;
  ConstMatrixRef entries_;
  bool one_dimensional_ = false;
};

/// Opens a matrix file of any known format, or a directory of parts. `path` may be a URL, and may end in `:NAME` to
/// choose one of a file's arrays. Entries are used where they lie if the format allows that. Throws InputError.
Matrix read_matrix(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes row-major `values` in the format that the extension names, and blocks until they are on disk. The file
/// appears whole or not at all. Throws InputError if `path` cannot be written.
void write_matrix(const std::filesystem::path& path, Shape shape, std::span<const double> values,
                  const WriteOptions& options = {});

/// Writes `values`, of any type and layout, to a file that stores them as `type`. They are converted block by block.
/// Throws InputError, and leaves no file, if an entry does not fit `type`.
void write_matrix(const std::filesystem::path& path, const ConstMatrixRef& values, ElementType type,
                  const WriteOptions& options = {});

/// The same, where `spec` gives the type and says whether the values are an array of one dimension.
void write_matrix(const std::filesystem::path& path, const ConstMatrixRef& values, MatrixSpec spec,
                  const WriteOptions& options = {});

}  // namespace bsp::io
