#include "io/format.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include <bsp/io/lines.hpp>
#include <bsp/io/stored_graph.hpp>

#include "io/arrays/array_file.hpp"
#include "io/plugin.hpp"
#include "io/rows/dense.hpp"
#include "io/store/location.hpp"

namespace bsp::io {

extern const Format rows_format, npy_format, sequence_format, market_format, csv_format, tsv_format, txt_format,
    safetensors_format, fvecs_format, ivecs_format, bvecs_format;

namespace {

/// A user block, such as MATLAB's, may come first. Its size is a power of two from 512 on.
bool has_hdf5_signature(std::string_view text) {
  for (std::size_t offset = 0; offset < text.size(); offset = std::max<std::size_t>(512, 2 * offset)) {
    if (text.substr(offset).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

// What has to be known of the plugins' formats before one is loaded, so that a missing plugin can be named.

/// A text may start with PAR1 too, but not with the byte that starts a Thrift structure after it.
const Format parquet_stub{.extension = ".parquet",
                          .recognises = [](std::string_view text) { return text.starts_with("PAR1\x15"); },
                          .names_arrays = true,
                          .plugin = "parquet"};
const Format h5_stub{.extension = ".h5", .recognises = has_hdf5_signature, .names_arrays = true, .plugin = "hdf5"};
const Format hdf5_stub{.extension = ".hdf5", .names_arrays = true, .plugin = "hdf5"};
const Format npz_stub{.extension = ".npz", .names_arrays = true, .plugin = "npz"};
const Format zarr_stub{.extension = ".zarr", .names_arrays = true, .plugin = "zarr"};

constexpr std::array writable_formats{&rows_format,  &npy_format, &sequence_format, &market_format,
                                      &csv_format,   &tsv_format, &txt_format,      &safetensors_format,
                                      &parquet_stub, &h5_stub,    &hdf5_stub,       &zarr_stub};
/// These have no signature of their own, so only their extensions tell them.
constexpr std::array read_only_formats{&npz_stub, &fvecs_format, &ivecs_format, &bvecs_format};

const Format* find_by_extension(std::span<const Format* const> formats, const std::filesystem::path& path) {
  const auto found = std::ranges::find(formats, extension_of(path), &Format::extension);
  return found == formats.end() ? nullptr : *found;
}

void require_no_columns(const Format& format, const std::filesystem::path& file, const ReadOptions& options) {
  if (&format == &parquet_stub || options.layout_of(file).columns.empty()) return;
  throw InputError(file,
                   fmt::format("is a {} file, and --columns applies to delimited text and Parquet; for one input, "
                               "give --columns FILE=COLUMNS",
                               format.extension));
}

}  // namespace

const Format* format_by_extension(const std::filesystem::path& path) {
  const Format* format = find_by_extension(writable_formats, path);
  return format != nullptr ? format : find_by_extension(read_only_formats, path);
}

const Format& with_its_plugin(const Format& format, const std::filesystem::path& file) {
  return format.plugin.empty() ? format : *load_plugin(format.plugin, file).format;
}

const Format* recognise(const MappedFile& file) {
  const std::string_view start = file.start();
  if (const Format* named = find_by_extension(read_only_formats, file.path); named != nullptr && !start.empty())
    return named;
  for (const Format* format : writable_formats) {
    if (format->recognises != nullptr && format->recognises(start)) return format;
  }
  const Format* named = format_by_extension(file.path);
  if (named == &zarr_stub) throw InputError(file.path, "is a file, and a Zarr array is a directory");
  if (named != nullptr && named != &csv_format && named != &tsv_format && named != &txt_format) {
    if (start.empty()) throw InputError(file.path, "is empty, so it was cut short or never written");
    if (!named->plugin.empty()) return named;  // Its library knows more ways to start, and says best what is wrong.
    if (start.starts_with("\xff\xfe")) require_text(start, file.path);
    throw InputError(file.path, fmt::format("does not start like a {} file", named->extension));
  }
  require_text(start, file.path);
  return nullptr;
}

const Format& format_for(const std::filesystem::path& output) {
  if (const Format* format = find_by_extension(writable_formats, split_after_extension(output).path))
    return with_its_plugin(*format, output);
  std::vector<std::string_view> known(writable_formats.size());
  std::ranges::transform(writable_formats, known.begin(), &Format::extension);
  throw InputError(output, fmt::format("the name of an output must end in one of {}", fmt::join(known, ", ")));
}

std::unique_ptr<MatrixSource> open_matrix(SharedFile file, const ReadOptions& options, const std::string& array) {
  const Format* format = recognise(*file);
  if (format != nullptr) require_no_columns(*format, file->path, options);
  if (format != nullptr && format->names_arrays)
    return with_its_plugin(*format, file->path).open_arrays(file)->open(array, options);
  if (format == &rows_format && array == stored_graph_name) return rows::open_graph(std::move(file));
  if (!array.empty()) {
    throw InputError(file->path, fmt::format("holds one matrix and no names, so leave out \":{}\"{}", array,
                                             format == nullptr ? "; --columns chooses columns of text" : ""));
  }
  return (format == nullptr ? txt_format : *format).open_matrix(std::move(file), options);
}

std::unique_ptr<MatrixSource> open_zarr(const SharedFileSet& files, const ReadOptions& options) {
  require_no_columns(zarr_stub, files->name(), options);
  return with_its_plugin(zarr_stub, files->name()).open_folder(files)->open(files->listing().array, options);
}

std::unique_ptr<MatrixSource> open_binary_sparse(const SharedFile& file) {
  if (format_by_extension(file->path) != &npz_stub) return nullptr;
  const auto arrays = with_its_plugin(npz_stub, file->path).open_arrays(file);
  return arrays->is_sparse() ? arrays->open("", {}) : nullptr;
}

bool is_typed_table(const MappedFile& file) { return recognise(file) == &parquet_stub; }

bool is_binary_matrix(const SharedFile& file) {
  const Format* format = recognise(*file);
  if (format == nullptr || format == &market_format || format == &sequence_format) return false;
  if (format == &rows_format && rows::holds_only_a_graph(rows::Container(file))) return false;
  return !open_records(file) && !open_binary_sparse(file);
}

std::unique_ptr<RecordFile> open_records(SharedFile file) {
  const Format* format = recognise(*file);
  return format == nullptr || format->open_records == nullptr ? nullptr : format->open_records(std::move(file));
}

std::uint64_t dense_bytes(Shape shape, const std::filesystem::path& file, ElementType type) {
  constexpr std::uint64_t most_entries = std::uint64_t{1} << 48;
  if (std::max(shape.rows, shape.cols) > most_entries || (shape.cols != 0 && shape.rows > most_entries / shape.cols)) {
    throw InputError(file, fmt::format("{} x {} is past the limit of 2^48 entries", shape.rows, shape.cols));
  }
  return shape.rows * shape.cols * size_of(type);
}

Range in_proportion(Range bytes, std::size_t size, std::size_t count) {
  __extension__ using Wide = unsigned __int128;
  const auto scale = [&](std::size_t offset) { return static_cast<std::size_t>(Wide{offset} * count / size); };
  return {scale(bytes.begin), scale(bytes.end)};
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = (path.has_filename() ? path : path.parent_path()).extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

}  // namespace bsp::io
