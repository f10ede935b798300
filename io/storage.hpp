// The two states of an open matrix: entries that can be used where they lie, and a file that may need decoding.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <bsp/io/matrix.hpp>
#include <bsp/io/window.hpp>

#include "io/mapping.hpp"

namespace bsp::io {

using SharedFile = std::shared_ptr<const MappedFile>;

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
};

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
};

/// A source whose element type need not be f64. It has to implement only decode_into().
class TypedSource : public MatrixSource {
 public:
  void decode(std::span<double> values, const ReadOptions& options) const final {
    decode_into({values.data(), shape().rows, shape().cols}, options);
  }
  void decode_into(const MatrixRef& to, const ReadOptions& options) const override = 0;
};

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
