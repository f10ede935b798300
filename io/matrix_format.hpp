#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <bsp/io/matrix.hpp>

#include "io/mapping.hpp"

namespace bsp::io {

/// Labelled facts about a file, in the order to show them.
using Facts = std::vector<std::pair<std::string, std::string>>;

/// Row-major doubles that lie in a mapping.
class MatrixStorage {
 public:
  virtual ~MatrixStorage() = default;
  [[nodiscard]] virtual Shape shape() const = 0;
  [[nodiscard]] virtual const double* data() const = 0;
  /// Throws InputError if the format can tell that any of these rows is damaged.
  virtual void check(Range /*rows*/) const {}
};

/// Storage with no checksums: `shape` doubles from `offset` on.
std::shared_ptr<const MatrixStorage> plain_storage(std::shared_ptr<const MappedFile> file, std::size_t offset,
                                                   Shape shape);

/// An open matrix file whose header has been validated.
class MatrixSource {
 public:
  virtual ~MatrixSource() = default;
  [[nodiscard]] virtual Shape shape() const = 0;
  [[nodiscard]] virtual Facts facts() const = 0;
  /// The values where they lie, or null if they need decoding.
  [[nodiscard]] virtual std::shared_ptr<const MatrixStorage> in_place() const = 0;
  /// Fills row-major `values`.
  virtual void decode(std::span<double> values) const = 0;
};

/// Where a format puts a matrix: a header, the row-major doubles, and a footer.
class DenseLayout {
 public:
  /// The values are reported to `note_piece` in pieces of this size, but for the last.
  static constexpr std::size_t piece_bytes = std::size_t{1} << 20;

  virtual ~DenseLayout() = default;
  [[nodiscard]] virtual std::vector<std::byte> header() const = 0;
  [[nodiscard]] virtual bool wants_pieces() const { return false; }
  /// Called once for each piece, in any order and from any thread.
  virtual void note_piece(std::size_t /*index*/, std::span<const std::byte> /*bytes*/) {}
  [[nodiscard]] virtual std::vector<std::byte> footer() const { return {}; }
};

struct MatrixFormat {
  std::string_view extension;
  /// The bytes that every file of the format starts with.
  std::string_view magic;
  std::unique_ptr<MatrixSource> (*open)(std::shared_ptr<const MappedFile> file);
  std::unique_ptr<DenseLayout> (*lay_out)(Shape shape);
};

/// The format that the file's first bytes name, or null.
const MatrixFormat* recognise_matrix(const MappedFile& file);

/// The format that an output's extension names, or throws InputError.
const MatrixFormat& matrix_format_for(const std::filesystem::path& output);

/// Opens a file by its first bytes, or throws InputError.
std::unique_ptr<MatrixSource> open_matrix(std::shared_ptr<const MappedFile> file);

/// Decodes `source` into a nameless scratch file of row-major doubles.
File decode_to_scratch(const MatrixSource& source, const std::filesystem::path& scratch_dir);

/// The bytes that `shape` takes as doubles. Throws InputError, naming `file`, past the limits of a matrix.
std::uint64_t dense_bytes(Shape shape, const std::filesystem::path& file);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

}  // namespace bsp::io
