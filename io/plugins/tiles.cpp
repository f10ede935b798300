#include "io/plugins/tiles.hpp"

#include <blosc.h>
#include <boost/crc.hpp>
#include <fmt/format.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include <bsp/core/convert.hpp>

namespace bsp::io {
namespace {

using In = std::span<const std::byte>;
using Out = std::span<std::byte>;

bool compresses(Filter filter) { return filter >= Filter::zlib; }

void require_size(std::size_t found, std::size_t wanted) {
  if (found != wanted) throw Malformed(fmt::format("it holds {} bytes, and not {}", found, wanted));
}

In without_checksum(In bytes) {
  std::uint32_t stored = 0;
  if (bytes.size() < sizeof stored) throw Malformed("it is too short for its checksum");
  const In body = bytes.first(bytes.size() - sizeof stored);
  std::memcpy(&stored, bytes.last(sizeof stored).data(), sizeof stored);
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(body.data(), body.size());
  if (crc32c.checksum() != stored) throw Malformed("it does not match its checksum");
  return body;
}

/// A shuffled tile has the first bytes of all entries, then the second bytes, and so on.
template <std::size_t entry_bytes>
void unshuffle(const std::byte* __restrict in, std::byte* __restrict out, std::size_t entries) {
  for (std::size_t entry = 0; entry < entries; ++entry) {
    for (std::size_t byte = 0; byte < entry_bytes; ++byte) out[entry * entry_bytes + byte] = in[byte * entries + entry];
  }
}

void unshuffle(In in, Out out, std::size_t entry_bytes) {
  require_size(in.size(), out.size());
  const std::size_t entries = in.size() / entry_bytes;
  if (entry_bytes == 1) unshuffle<1>(in.data(), out.data(), entries);
  if (entry_bytes == 2) unshuffle<2>(in.data(), out.data(), entries);
  if (entry_bytes == 4) unshuffle<4>(in.data(), out.data(), entries);
  if (entry_bytes == 8) unshuffle<8>(in.data(), out.data(), entries);
  std::ranges::copy(in.subspan(entries * entry_bytes), out.subspan(entries * entry_bytes).begin());
}

void decode_blosc(In in, Out out) {
  std::size_t size = 0;
  if (::blosc_cbuffer_validate(in.data(), in.size(), &size) != 0) throw Malformed("it is not a whole Blosc frame");
  require_size(size, out.size());
  if (std::cmp_not_equal(::blosc_decompress_ctx(in.data(), out.data(), out.size(), 1), out.size()))
    throw Malformed("Blosc cannot decode it");
}

/// numcodecs puts the decoded size before one block of LZ4.
void decode_lz4(In in, Out out) {
  constexpr std::size_t prefix = sizeof(std::uint32_t);
  if (in.size() < prefix || std::max(in.size(), out.size()) > INT_MAX) throw Malformed("it is not a block of LZ4");
  const int size = ::LZ4_decompress_safe(text_of(in).data() + prefix, reinterpret_cast<char*>(out.data()),
                                         static_cast<int>(in.size() - prefix), static_cast<int>(out.size()));
  if (size < 0) throw Malformed("LZ4 cannot decode it");
  require_size(size, out.size());
}

void decode_bzip2(In in, Out out) {
  const auto stream = make_bzip2();
  stream->start(in);
  std::array<std::byte, 1> beyond{};
  const std::size_t size = stream->read(out);
  require_size(size + stream->read(beyond), out.size());
}

}  // namespace

bool TileEncoding::is_decodable() const { return std::ranges::count_if(filters, compresses) <= 1; }

void require_usable_tile(Shape shape, ElementType type, const std::filesystem::path& file) {
  constexpr std::size_t most_bytes = std::size_t{4} << 30;
  if (shape.rows == 0 || shape.cols == 0) throw InputError(file, "is corrupt: its chunks are empty");
  if (shape.rows > most_bytes / size_of(type) / shape.cols)
    throw InputError(file, fmt::format("has chunks of {} x {}, past the limit of 4 GiB each", shape.rows, shape.cols));
}

std::vector<Block> tiles_in(Block block, Shape tile) {
  std::vector<Block> tiles;
  for (std::size_t row = block.rows.begin; row < block.rows.end; row += tile.rows) {
    for (std::size_t col = block.cols.begin; col < block.cols.end; col += tile.cols)
      tiles.push_back(intersection(block, {{row, row + tile.rows}, {col, col + tile.cols}}));
  }
  return tiles;
}

MatrixRef place_of(Block tile, Block chunk, const MatrixRef& to) {
  return to.part(tile.rows.begin - chunk.rows.begin, tile.cols.begin - chunk.cols.begin, tile.rows.size(),
                 tile.cols.size());
}

struct TileDecoder::State {
  std::unique_ptr<libdeflate_decompressor, decltype(&::libdeflate_free_decompressor)> inflater{
      ::libdeflate_alloc_decompressor(), ::libdeflate_free_decompressor};
  std::unique_ptr<ZSTD_DCtx, decltype(&::ZSTD_freeDCtx)> zstd{::ZSTD_createDCtx(), ::ZSTD_freeDCtx};
  /// A filter reads from one and writes to the other.
  std::array<std::pair<std::unique_ptr<std::byte[]>, std::size_t>, 2> buffers;
};

TileDecoder::TileDecoder() : state_(std::make_unique<State>()) {
  if (!state_->inflater || !state_->zstd) throw std::bad_alloc();
}

TileDecoder::~TileDecoder() = default;

Out TileDecoder::next_buffer(std::size_t size) {
  std::swap(state_->buffers[0], state_->buffers[1]);
  auto& [memory, capacity] = state_->buffers[0];
  if (capacity < size) state_->buffers[0] = {std::make_unique_for_overwrite<std::byte[]>(size), size};
  return {memory.get(), size};
}

void TileDecoder::undo(Filter filter, In in, Out out, std::size_t entry_bytes) {
  if (filter == Filter::shuffle) return unshuffle(in, out, entry_bytes);
  if (filter == Filter::blosc) return decode_blosc(in, out);
  if (filter == Filter::lz4) return decode_lz4(in, out);
  if (filter == Filter::bzip2) return decode_bzip2(in, out);
  std::size_t size = 0;
  if (filter == Filter::zstd) {
    size = ::ZSTD_decompressDCtx(state_->zstd.get(), out.data(), out.size(), in.data(), in.size());
    if (::ZSTD_isError(size) != 0) throw Malformed(fmt::format("Zstandard says: {}", ::ZSTD_getErrorName(size)));
  } else {
    const auto inflate = filter == Filter::zlib ? ::libdeflate_zlib_decompress : ::libdeflate_gzip_decompress;
    if (inflate(state_->inflater.get(), in.data(), in.size(), out.data(), out.size(), &size) != LIBDEFLATE_SUCCESS)
      throw Malformed("it does not inflate to the size of a chunk");
  }
  require_size(size, out.size());
}

void TileDecoder::decode(In stored, const TileEncoding& encoding, const MatrixRef& to) {
  const auto [rows, cols] = encoding.shape;
  const bool lies_alike = !encoding.by_columns && !encoding.big_endian && to.has_rows_of(encoding.type) &&
                          Shape{to.rows, to.cols} == encoding.shape && to.stride == cols;
  for (std::span filters(encoding.filters); !filters.empty();) {
    const Filter filter = filters.back();
    filters = filters.first(filters.size() - 1);
    if (filter == Filter::crc32c) {
      stored = without_checksum(stored);
      continue;
    }
    const std::size_t size =
        compresses(filter) ? encoding.bytes() + sizeof(std::uint32_t) * std::ranges::count(filters, Filter::crc32c)
                           : stored.size();
    if (filters.empty() && lies_alike)
      return undo(filter, stored, {static_cast<std::byte*>(to.data), encoding.bytes()}, size_of(encoding.type));
    const Out out = next_buffer(size);
    undo(filter, stored, out, size_of(encoding.type));
    stored = out;
  }
  require_size(stored.size(), encoding.bytes());
  ConstMatrixRef entries = encoding.by_columns ? ConstMatrixRef(stored.data(), encoding.type, cols, rows).transposed()
                                               : ConstMatrixRef(stored.data(), encoding.type, rows, cols);
  entries.big_endian = encoding.big_endian;
  entries = entries.part(0, 0, to.rows, to.cols);
  to.by_columns ? convert(entries.transposed(), to.transposed()) : convert(entries, to);
}

}  // namespace bsp::io
