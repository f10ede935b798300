// The JSON that describes a Zarr array, in formats 2 and 3.
#pragma once

#include <array>
#include <optional>

#include "io/arrays/array_file.hpp"
#include "io/file_set.hpp"
#include "io/plugins/tiles.hpp"

namespace bsp::io::zarr {

/// Says that each file holds several tiles, with an index of their places.
struct Sharding {
  /// The tiles of one shard, down and across.
  Shape tiles;
  bool index_is_first = false;
  /// It has an offset and a length in each row.
  TileEncoding index;
};

/// An array of one dimension is described as one column.
struct Metadata {
  int version = 3;
  TileEncoding encoding;
  std::optional<Sharding> sharding;
  /// One entry, which stands for all of a tile that is absent.
  alignas(8) std::array<std::byte, 8> fill{};
  /// The name of a tile's or a shard's file is this prefix, and its numbers with the separator between them.
  std::string key_prefix;
  std::string key_separator;
  /// The codecs as the file names them.
  std::string codecs;
  bool has_scale_factor = false;
};

/// Returns what `directory` holds, under `name`, or nothing if it is no array. Throws InputError.
std::optional<ArrayInfo> describe_array(const FileSet& files, const std::filesystem::path& directory, std::string name);

/// Returns how a matrix or a vector is stored. Throws InputError if bsp cannot decode it.
Metadata read_metadata(const FileSet& files, const std::filesystem::path& directory, const ArrayInfo& array);

/// Returns the zarr.json of an array in Zstandard chunks of whole rows.
std::string text_of_metadata(MatrixSpec spec, std::size_t chunk_rows, const std::string& key_separator);

/// Returns the separator in the keys of the array that a zarr.json describes, or nothing if it is damaged.
std::optional<std::string> key_separator_in(const std::string& text);

}  // namespace bsp::io::zarr
