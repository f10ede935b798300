// What a file format provides, and the table of formats that every command and app goes through.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <bsp/io/matrix.hpp>

#include "io/appender.hpp"
#include "io/file_set.hpp"
#include "io/storage.hpp"

namespace bsp::io {

class ArrayFile;
class AtomicFolder;
struct FolderKind;

/// A key and a value, encoded as docs/rows-format.md says.
struct Record {
  std::span<const std::byte> key;
  std::span<const std::byte> value;
};

/// As a .rows file names them, such as "i64" and "vector<f64>".
struct RecordTypes {
  std::string key;
  std::string value;
  /// The names of the columns, for a format that stores them. There may be none.
  std::vector<std::string> columns{};

  friend bool operator==(const RecordTypes&, const RecordTypes&) = default;
};

class RecordReader {
 public:
  virtual ~RecordReader() = default;
  /// The views last until the next call. Throws InputError.
  virtual std::optional<Record> next() = 0;
  /// Where the last record came from, such as "record 17".
  [[nodiscard]] virtual std::string place() const = 0;
};

/// An open file of records.
class RecordFile {
 public:
  virtual ~RecordFile() = default;
  [[nodiscard]] virtual RecordTypes types() const = 0;
  [[nodiscard]] virtual Facts facts() const = 0;
  [[nodiscard]] virtual bool reads_as(const RecordTypes& wanted) const { return wanted == types(); }
  /// The records that belong to `bytes` of the file; adjacent ranges share out every record once. This object must
  /// outlive the reader.
  [[nodiscard]] virtual std::unique_ptr<RecordReader> read(Range bytes, const RecordTypes& wanted) const = 0;
};

class RecordSink {
 public:
  virtual ~RecordSink() = default;
  /// Call it before the first record. `volume` is any measure of them all that grows with their size.
  virtual void start(std::uint64_t /*volume*/) {}
  /// The sink copies what it keeps, so the record's bytes need last only for the call.
  virtual void append(Record record) = 0;
  virtual void finish() = 0;
};

/// Where a format with fixed offsets puts a matrix: a header, the row-major entries, and a footer.
class DenseLayout {
 public:
  /// The values are reported to `note_piece` in pieces of this size, but for the last.
  static constexpr std::size_t piece_bytes = std::size_t{1} << 20;

  virtual ~DenseLayout() = default;
  [[nodiscard]] virtual std::vector<std::byte> header() const = 0;
  [[nodiscard]] virtual bool wants_pieces() const { return false; }
  /// Called for each piece when it is whole, in any order and from any thread.
  virtual void note_piece(std::size_t /*index*/, std::span<const std::byte> /*bytes*/) {}
  /// The same for a piece of the full size whose checksum() another process has taken.
  virtual void note_checksum(std::size_t /*index*/, std::uint64_t /*sum*/) {}
  [[nodiscard]] virtual std::vector<std::byte> footer() const { return {}; }
};

/// What an array is called if the path of its output names none.
inline constexpr const char* usual_array_name = "data";

/// A null function is something that the format does not do. Each throws InputError for what it cannot take.
struct Format {
  std::string_view extension;
  /// Tells the format by the first bytes of a file. It is null if only the extension tells.
  bool (*recognises)(std::string_view text) = nullptr;
  /// Its files hold typed arrays under names, so their paths may end in `:NAME`.
  bool names_arrays = false;
  /// If it is set, the functions below are in that plugin. See with_its_plugin().
  std::string_view plugin{};

  /// A matrix is read through one of these three.
  std::unique_ptr<ArrayFile> (*open_arrays)(SharedFile file) = nullptr;
  std::unique_ptr<ArrayFile> (*open_folder)(SharedFileSet files) = nullptr;
  std::unique_ptr<MatrixSource> (*open_matrix)(SharedFile file, const ReadOptions& options) = nullptr;
  /// For parts that say where their values go. If it is missing or returns null, the parts' rows follow one another.
  std::unique_ptr<MatrixSource> (*open_parts)(const std::filesystem::path& name,
                                              const std::vector<SharedFile>& parts) = nullptr;
  /// Returns null if the file holds a matrix.
  std::unique_ptr<RecordFile> (*open_records)(SharedFile file) = nullptr;

  /// A matrix is written through one of these four. `name` is that of its array, and may be empty.
  std::unique_ptr<DenseLayout> (*lay_out)(MatrixSpec spec, const std::string& name) = nullptr;
  void (*encode)(const ConstMatrixRef& values, Appender& out, const WriteOptions& options) = nullptr;
  void (*encode_named)(const ConstMatrixRef& values, MatrixSpec spec, const std::string& name, Appender& out) = nullptr;
  /// It returns the contents of the directory's marker.
  std::string (*write_folder)(const ConstMatrixRef& values, MatrixSpec spec, AtomicFolder& folder,
                              const WriteOptions& options) = nullptr;
  /// What `write_folder` writes.
  const FolderKind* folder_kind = nullptr;
  /// `output` must be empty, and outlive the sink.
  std::unique_ptr<RecordSink> (*write_records)(AtomicFile& output, const RecordTypes& types,
                                               const WriteOptions& options) = nullptr;
  /// Writes a file whose columns may hold text to the empty file `text`, as CSV with a header.
  void (*write_as_text)(SharedFile file, const File& text) = nullptr;
};

/// The format that the file's first bytes name, or null for plain text. Throws InputError if it is neither, or if its
/// extension promises a format that it does not have.
const Format* recognise(const MappedFile& file);

/// The format that the extension names, or null.
const Format* format_by_extension(const std::filesystem::path& path);

/// Returns `format` with all its functions. Throws InputError, which names `file`, if they are in a missing plugin.
const Format& with_its_plugin(const Format& format, const std::filesystem::path& file);

/// The format that an output's extension names, with its plugin, or throws InputError.
const Format& format_for(const std::filesystem::path& output);

/// Opens one file as a matrix, or throws InputError. `array` chooses among the arrays of a file that has several.
std::unique_ptr<MatrixSource> open_matrix(SharedFile file, const ReadOptions& options = {},
                                          const std::string& array = {});

/// The same for a directory that is a Zarr array or group.
std::unique_ptr<MatrixSource> open_zarr(const SharedFileSet& files, const ReadOptions& options);

/// Returns null unless the file is a sparse matrix that is not text, as SciPy saves one. Throws InputError.
std::unique_ptr<MatrixSource> open_binary_sparse(const SharedFile& file);

/// Returns true if the file is a table whose format has Format::write_as_text. Throws InputError.
bool is_typed_table(const MappedFile& file);

/// Returns true if the file's format stores dense arrays of numbers with their type. Throws InputError.
bool is_binary_matrix(const SharedFile& file);

/// Null if the file is text or a matrix. Throws InputError.
std::unique_ptr<RecordFile> open_records(SharedFile file);

/// The bytes that `shape` takes as `type`. Throws InputError, naming `file`, past the limits of a matrix.
std::uint64_t dense_bytes(Shape shape, const std::filesystem::path& file, ElementType type = ElementType::f64);

/// The items that stand to `count` as `bytes` stand to a file of `size`.
Range in_proportion(Range bytes, std::size_t size, std::size_t count);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

}  // namespace bsp::io
