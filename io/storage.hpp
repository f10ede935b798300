// The two states of an open matrix: entries that can be used where they lie, and a file that may need decoding.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <bsp/io/matrix.hpp>
#include <bsp/io/window.hpp>

#include "io/mapped_file.hpp"

namespace bsp::io {

/// Labelled facts about a file, in the order to show them.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// A matrix that lies in a mapping.
class MatrixStorage {
 public:
  virtual ~MatrixStorage() = default;
  [[nodiscard]] virtual ConstMatrixRef entries() const = 0;
  /// The file's name, for messages.
  [[nodiscard]] virtual const std::filesystem::path& name() const = 0;
  /// Throws InputError if the format can tell that an entry of `block`, which is not empty, is damaged.
  virtual void check(Block /*block*/) const {}
  /// If it is true, an entry may be checked or read only while fetch() keeps it.
  [[nodiscard]] virtual bool is_loaded_on_demand() const { return false; }
  /// Returns once the entries of `block`, which is not empty, lie in their place. Throws InputError.
  [[nodiscard]] virtual Lease fetch(Block /*block*/, Keep /*keep*/) const { return nullptr; }
  /// Returns how many bytes may be fetched before older ones have to go, or nothing if all may.
  [[nodiscard]] virtual std::optional<std::uint64_t> cache_limit() const { return std::nullopt; }
};

/// Entries that lie in `file` as they are. A format with checks of its own derives from it.
class StorageInFile : public MatrixStorage {
 public:
  StorageInFile(SharedFile file, const ConstMatrixRef& entries) : file_(std::move(file)), entries_(entries) {}

  [[nodiscard]] ConstMatrixRef entries() const final { return entries_; }
  [[nodiscard]] const std::filesystem::path& name() const final { return file_->path; }
  [[nodiscard]] bool is_loaded_on_demand() const final { return file_->is_remote(); }
  [[nodiscard]] Lease fetch(Block block, Keep keep) const override;
  [[nodiscard]] std::optional<std::uint64_t> cache_limit() const final { return file_->cache_limit(); }

 protected:
  [[nodiscard]] const MappedFile& file() const { return *file_; }

 private:
  SharedFile file_;
  ConstMatrixRef entries_;
};

/// Returns true unless the entries are doubles in row-major order with no gaps.
inline bool needs_widening(const ConstMatrixRef& entries) {
  return !entries.has_rows_of(ElementType::f64) || (entries.stride != entries.cols && entries.rows > 1);
}

/// Cuts a matrix into chunks that can be decoded apart from one another. Each list runs from 0 to the matrix's size.
struct ChunkGrid {
  std::vector<std::size_t> row_cuts;
  std::vector<std::size_t> col_cuts;

  [[nodiscard]] std::size_t across() const { return col_cuts.size() - 1; }
  [[nodiscard]] std::size_t count() const { return (row_cuts.size() - 1) * across(); }
  /// Chunks are numbered row by row.
  [[nodiscard]] Block block(std::size_t chunk) const {
    const std::size_t row = chunk / across();
    const std::size_t col = chunk % across();
    return {{row_cuts[row], row_cuts[row + 1]}, {col_cuts[col], col_cuts[col + 1]}};
  }
};

/// Returns a grid for a matrix that is stored in tiles. Each chunk has enough whole tiles to be worth a task.
ChunkGrid grid_of_tiles(Shape shape, Shape tile, ElementType type);

/// Returns storage with no checksums. `entries` lie inside `file`.
std::shared_ptr<const MatrixStorage> plain_storage(SharedFile file, const ConstMatrixRef& entries);

/// The same for row-major entries that start at byte `offset` of the file.
std::shared_ptr<const MatrixStorage> plain_storage(SharedFile file, std::size_t offset, MatrixSpec spec);

/// The same for the entries in `window`. Throws InputError if they do not lie inside the file.
std::shared_ptr<const MatrixStorage> window_storage(SharedFile file, const Window& window);

/// Returns the transpose of `storage`, which shares its memory.
std::shared_ptr<const MatrixStorage> transposed_storage(std::shared_ptr<const MatrixStorage> storage);

/// An open matrix whose shape is known.
class MatrixSource {
 public:
  virtual ~MatrixSource() = default;
  [[nodiscard]] virtual Shape shape() const = 0;
  [[nodiscard]] virtual ElementType element_type() const { return ElementType::f64; }
  [[nodiscard]] virtual Facts facts() const = 0;
  /// Returns true if the file calls its one column an array of one dimension.
  [[nodiscard]] virtual bool is_one_dimensional() const { return false; }
  /// Returns the names of the columns, or none if the file has no header. They last as long as this object.
  [[nodiscard]] virtual std::vector<std::string_view> column_names() const { return {}; }
  /// Returns the entries where they lie, or null if they need decoding.
  [[nodiscard]] virtual std::shared_ptr<const MatrixStorage> in_place() const { return nullptr; }
  /// Fills row-major `values`, which start as zeros. Throws InputError.
  virtual void decode(std::span<double> values, const ReadOptions& options) const = 0;
  /// The same for `to`, whose rows have no gaps and whose type is f64 or else element_type().
  virtual void decode_into(const MatrixRef& to, const ReadOptions& options) const {
    decode({static_cast<double*>(to.data), to.rows * to.cols}, options);
  }
  /// Returns its chunks, or null if it can be decoded only as a whole.
  [[nodiscard]] virtual const ChunkGrid* chunks() const { return nullptr; }
  /// Fills `to`, which has rows of element_type(), with one of those chunks. Threads may decode different chunks at
  /// once. Throws InputError.
  virtual void decode_chunk(Block /*chunk*/, const MatrixRef& /*to*/, const ReadOptions& /*options*/) const {}
  /// Returns true if its bytes come over a network, so that it pays to decode more chunks at once than there are cores.
  [[nodiscard]] virtual bool is_remote() const { return false; }
  /// Returns true if the file has further columns that hold no numbers.
  [[nodiscard]] virtual bool leaves_out_columns() const { return false; }
  /// If the file lists only the entries that are not zero, returns about how many it stands for.
  [[nodiscard]] virtual std::optional<std::uint64_t> sparse_entries() const { return std::nullopt; }
  /// Writes such a matrix, if its own format is binary, to an empty file as Matrix Market coordinates.
  virtual void write_as_market(const File& /*text*/) const {}
};

/// A source whose element type need not be f64. It has to implement only decode_into().
class TypedSource : public MatrixSource {
 public:
  void decode(std::span<double> values, const ReadOptions& options) const final {
    decode_into({values.data(), shape().rows, shape().cols}, options);
  }
  void decode_into(const MatrixRef& to, const ReadOptions& options) const override = 0;
};

/// A source that has to implement only chunks() and decode_chunk().
class ChunkedSource : public TypedSource {
 public:
  void decode_into(const MatrixRef& to, const ReadOptions& options) const override;
};

/// Returns how many chunks of `source` should be decoded at once.
int threads_for(const MatrixSource& source, const ReadOptions& options);

/// Returns a source for a matrix that needs no decoding.
std::unique_ptr<MatrixSource> source_in_place(std::shared_ptr<const MatrixStorage> storage, Facts facts = {},
                                              bool is_one_dimensional = false);

template <class Ref>
Ref part_of(const Ref& matrix, Block block) {
  return matrix.part(block.rows.begin, block.cols.begin, block.rows.size(), block.cols.size());
}

/// Tells the user that `file` holds an integer that loses digits, where `cause` names the entry. It throws InputError
/// if the options refuse that, and writes to stderr if they have no `note`.
void report_rounded_integer(const ReadOptions& options, const std::filesystem::path& file, const std::string& cause);

/// Throws the InputError for a matrix whose decoded values found no room.
[[noreturn]] void refuse_to_decode(const std::filesystem::path& file, Shape shape, const InputError& cause);

}  // namespace bsp::io
