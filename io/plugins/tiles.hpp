// Arrays that are stored in compressed tiles of one size, as Zarr and HDF5 keep them. Both call a tile a chunk.
#pragma once

#include <memory>
#include <vector>

#include "io/compression/codec.hpp"
#include "io/storage.hpp"

namespace bsp::io {

enum class Filter : std::uint8_t { shuffle, crc32c, zlib, gzip, zstd, blosc, lz4, bzip2 };

/// How the bytes of a tile are made from its entries.
struct TileEncoding {
  /// Tiles at the edges have this shape too.
  Shape shape;
  ElementType type = ElementType::f64;
  bool by_columns = false;
  bool big_endian = false;
  /// In the order in which the writer has applied them.
  std::vector<Filter> filters{};

  [[nodiscard]] std::size_t bytes() const { return shape.rows * shape.cols * size_of(type); }
  /// Returns true if a TileDecoder can undo the filters, which takes no more than one compressor among them.
  [[nodiscard]] bool is_decodable() const;
};

/// Throws InputError if a tile of that shape is empty or too large.
void require_usable_tile(Shape shape, ElementType type, const std::filesystem::path& file);

/// Returns the part of each tile that lies in `block`, row by row. The block starts at a corner of a tile.
std::vector<Block> tiles_in(Block block, Shape tile);

/// Returns where the entries of `tile` go, if those of `chunk` go to `to`.
MatrixRef place_of(Block tile, Block chunk, const MatrixRef& to);

/// Keeps buffers and the libraries' state between tiles, so one thread at a time may use it.
class TileDecoder {
 public:
  TileDecoder();
  ~TileDecoder();

  /// Fills `to` from the top left corner of the tile. It may be stored by columns. Throws Malformed.
  void decode(std::span<const std::byte> stored, const TileEncoding& encoding, const MatrixRef& to);

 private:
  void undo(Filter filter, std::span<const std::byte> in, std::span<std::byte> out, std::size_t entry_bytes);
  std::span<std::byte> next_buffer(std::size_t size);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bsp::io
