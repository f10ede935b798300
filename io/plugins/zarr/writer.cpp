#include "io/plugins/zarr/writer.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include <bsp/core/convert.hpp>

#include "io/atomic_folder.hpp"
#include "io/plugins/zarr/metadata.hpp"
#include "io/workers.hpp"

namespace bsp::io::zarr {
namespace {

constexpr std::size_t usual_chunk_bytes = std::size_t{4} << 20;

std::vector<std::byte> compressed(std::span<const std::byte> bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&::ZSTD_freeCCtx)> context(::ZSTD_createCCtx(), ::ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ::ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ::ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::vector<std::byte> out(::ZSTD_compressBound(bytes.size()));
  const std::size_t size = ::ZSTD_compress2(context.get(), out.data(), out.size(), bytes.data(), bytes.size());
  if (::ZSTD_isError(size) != 0) throw std::runtime_error(::ZSTD_getErrorName(size));
  out.resize(size);
  return out;
}

/// Without metadata, only the chunks that a killed job may have left count, since other files can have such names too.
bool is_file_of_an_array(const std::string& name, const std::set<std::string>& all) {
  if (name == "zarr.json" || name == ".zarray" || name == ".zattrs") return true;
  if (name.find_first_not_of("0123456789./", name.starts_with('c') ? 1 : 0) != std::string::npos) return false;
  if (all.contains("zarr.json") || all.contains(".zarray")) return true;
  const std::size_t end_of_row = name.find_first_not_of("0123456789", 2);
  return name.starts_with('c') && (end_of_row == std::string::npos || name.substr(end_of_row + 1) == "0");
}

}  // namespace

const FolderKind single_array{"a single array", "zarr.json", is_file_of_an_array};

std::string write_array(const ConstMatrixRef& values, MatrixSpec spec, AtomicFolder& folder,
                        const WriteOptions& options) {
  // In a store the earlier array must stay whole until the new zarr.json is there. The format allows two separators in
  // keys, so the new chunks take the one that the earlier ones do not have.
  const std::optional<std::string> earlier = folder.read_marker();
  const std::string separator = earlier && key_separator_in(*earlier) == "/" ? "." : "/";
  const bool is_vector = dimensions_of(spec).size() == 1;
  const ConstMatrixRef rows = is_vector && values.cols != 1 ? values.transposed() : values;
  const std::size_t row_bytes = std::max<std::size_t>(rows.cols, 1) * size_of(spec.type);
  const std::size_t height = std::max<std::size_t>(1, std::min(rows.rows, usual_chunk_bytes / row_bytes));
  const std::size_t count = rows.cols == 0 ? 0 : (rows.rows + height - 1) / height;
  const int threads = folder.is_remote() ? std::max(options.threads, requests_at_once) : options.threads;
  run_tasks(threads, count, [&](std::size_t chunk) {
    const ConstMatrixRef some = rows.part(chunk * height, 0, std::min(height, rows.rows - chunk * height), rows.cols);
    std::vector<std::byte> entries(height * row_bytes);
    convert(some, {entries.data(), spec.type, some.rows, some.cols});
    folder.put(fmt::format("c{}{}{}", separator, chunk, is_vector ? "" : separator + "0"), compressed(entries));
  });
  return text_of_metadata(spec, height, separator);
}

}  // namespace bsp::io::zarr
