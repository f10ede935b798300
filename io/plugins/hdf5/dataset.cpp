// The library decodes one chunk at a time, under its lock. So chunks with the usual filters are only located by it, and
// are decoded here, on all threads.
#include "io/plugins/hdf5/dataset.hpp"

#include <fmt/ranges.h>

#include <array>
#include <map>

#include "io/format.hpp"
#include "io/plugins/hdf5/types.hpp"
#include "io/plugins/tiles.hpp"
#include "io/text/number.hpp"

namespace bsp::io::hdf5 {
namespace {

Shape turned_if(bool turns, Shape shape) { return turns ? Shape{shape.cols, shape.rows} : shape; }

class DecodedDataset final : public ChunkedSource {
 public:
  DecodedDataset(std::shared_ptr<const OpenFile> file, Handle dataset, ArrayInfo array, bool is_transposed,
                 hid_t settings, std::optional<EntryLayout> layout)
      : file_(std::move(file)), dataset_(std::move(dataset)), array_(std::move(array)), is_transposed_(is_transposed) {
    encoding_.type = layout.value_or(EntryLayout{}).type;
    encoding_.big_endian = layout.value_or(EntryLayout{}).big_endian;
    encoding_.shape = {1, 1};
    is_chunked_ = ::H5Pget_layout(settings) == H5D_CHUNKED;
    if (is_chunked_) read_chunking(settings, layout.has_value());
    // A boolean is read as its byte. All else is converted by the library, if it has to read it.
    Handle stored(::H5Dget_type(*dataset_));
    memory_type_ = ::H5Tget_class(*stored) == H5T_ENUM ? std::move(stored) : type_for(encoding_.type);
    grid_ = grid_of_tiles(array_.shape(), turned_if(is_transposed_, encoding_.shape), encoding_.type);
  }

  [[nodiscard]] Shape shape() const override { return array_.shape(); }
  [[nodiscard]] ElementType element_type() const override { return encoding_.type; }
  [[nodiscard]] bool is_one_dimensional() const override { return array_.dimensions.size() == 1; }
  [[nodiscard]] bool is_remote() const override { return file_->file()->is_remote(); }
  [[nodiscard]] const ChunkGrid* chunks() const override { return &grid_; }

  [[nodiscard]] Facts facts() const override {
    Facts facts = facts_of("HDF5", array_);
    if (is_chunked_) facts.emplace_back("chunks", fmt::format("{} x {}", encoding_.shape.rows, encoding_.shape.cols));
    if (!filter_names_.empty()) facts.emplace_back("filters", fmt::to_string(fmt::join(filter_names_, ", ")));
    return facts;
  }

  void decode_chunk(Block chunk, const MatrixRef& to, const ReadOptions& /*options*/) const override {
    is_transposed_ ? decode_stored({chunk.cols, chunk.rows}, to.transposed()) : decode_stored(chunk, to);
  }

 private:
  void read_chunking(hid_t settings, bool has_plain_entries) {
    std::array<hsize_t, 2> tile{1, 1};
    file_->checked(::H5Pget_chunk(settings, 2, tile.data()));
    encoding_.shape = {tile[0], tile[1]};
    require_usable_tile(encoding_.shape, encoding_.type, file_->file()->path);
    unsigned options = 0;
    file_->checked(::H5Pget_chunk_opts(settings, &options));
    decodes_tiles_ = has_plain_entries && options == 0;
    // The last three numbers are those that The HDF Group has registered for these compressors.
    const std::map<H5Z_filter_t, Filter> own{{H5Z_FILTER_DEFLATE, Filter::zlib},
                                             {H5Z_FILTER_SHUFFLE, Filter::shuffle},
                                             {307, Filter::bzip2},
                                             {32001, Filter::blosc},
                                             {32015, Filter::zstd}};
    std::string unavailable;
    for (int number = 0; number < ::H5Pget_nfilters(settings); ++number) {
      std::array<char, 32> name{};
      std::size_t values = 0;
      const H5Z_filter_t id = file_->checked(
          ::H5Pget_filter2(settings, number, nullptr, &values, nullptr, name.size() - 1, name.data(), nullptr));
      filter_names_.push_back(printable(name.data()));
      const bool is_own = own.contains(id);
      if (is_own) encoding_.filters.push_back(own.at(id));
      decodes_tiles_ = decodes_tiles_ && is_own && encoding_.is_decodable();
      if (::H5Zfilter_avail(id) <= 0 && (unavailable.empty() || !is_own))
        unavailable = fmt::format("{} (number {})", filter_names_.back(), id);
    }
    if (decodes_tiles_ || unavailable.empty()) return;
    throw InputError(
        file_->file()->path,
        fmt::format("{} uses the filter {}, which bsp does not read; save it with gzip, or set HDF5_PLUGIN_PATH",
                    printable(array_.name), unavailable));
  }

  /// `block` is a part of the dataset as it is stored.
  void decode_stored(Block block, const MatrixRef& to) const {
    TileDecoder decoder;
    if (!is_chunked_) return read_through_library(block, to, decoder);
    const std::vector<Block> tiles = tiles_in(block, encoding_.shape);
    std::vector<std::optional<OpenFile::StoredChunk>> places;
    std::vector<Range> present;
    for (const Block tile : tiles) {
      const auto lock = lock_library();
      const std::array<hsize_t, 2> corner{tile.rows.begin, tile.cols.begin};
      if (const auto& place = places.emplace_back(file_->locate(*dataset_, corner.data())))
        present.push_back(place->bytes);
    }
    const Lease lease = file_->file()->fetch(joined(std::move(present)), Keep::until_decoded);
    for (std::size_t number = 0; number < tiles.size(); ++number) {
      const MatrixRef into = place_of(tiles[number], block, to);
      const auto& place = places[number];
      place&& decodes_tiles_ ? decode_tile(tiles[number], *place, into, decoder)
                             : read_through_library(tiles[number], into, decoder);
    }
  }

  void decode_tile(Block tile, const OpenFile::StoredChunk& stored, const MatrixRef& to, TileDecoder& decoder) const {
    TileEncoding encoding = encoding_;
    encoding.filters.clear();
    for (std::size_t number = 0; number < encoding_.filters.size(); ++number) {
      if ((stored.skipped_filters >> number & 1U) == 0) encoding.filters.push_back(encoding_.filters[number]);
    }
    try {
      decoder.decode(file_->file()->place().subspan(stored.bytes.begin, stored.bytes.size()), encoding, to);
    } catch (const Malformed& error) {
      throw InputError(file_->file()->path,
                       fmt::format("the chunk of {} at row {}, column {} is damaged: {}", printable(array_.name),
                                   tile.rows.begin, tile.cols.begin, error.what()));
    }
  }

  void read_through_library(Block block, const MatrixRef& to, TileDecoder& decoder) const {
    const TileEncoding plain{{block.rows.size(), block.cols.size()}, encoding_.type};
    std::vector<std::byte> entries(plain.bytes());
    {
      const auto lock = lock_library();
      const std::array<hsize_t, 2> corner{block.rows.begin, block.cols.begin};
      const std::array<hsize_t, 2> size{block.rows.size(), block.cols.size()};
      const Handle in_file(file_->checked(::H5Dget_space(*dataset_)));
      const Handle in_memory(::H5Screate_simple(static_cast<int>(array_.dimensions.size()), size.data(), nullptr));
      file_->checked(::H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, corner.data(), nullptr, size.data(), nullptr));
      file_->checked(::H5Dread(*dataset_, *memory_type_, *in_memory, *in_file, H5P_DEFAULT, entries.data()));
    }
    decoder.decode(entries, plain, to);
  }

  std::shared_ptr<const OpenFile> file_;
  Handle dataset_;
  Handle memory_type_;
  ArrayInfo array_;
  bool is_transposed_;
  bool is_chunked_ = false;
  bool decodes_tiles_ = false;
  TileEncoding encoding_;
  std::vector<std::string> filter_names_;
  ChunkGrid grid_;
};

}  // namespace

std::unique_ptr<MatrixSource> open_dataset(std::shared_ptr<const OpenFile> file, Handle dataset, const ArrayInfo& array,
                                           bool is_transposed) {
  const Handle settings(file->checked(::H5Dget_create_plist(*dataset)));
  const H5D_layout_t storage = ::H5Pget_layout(*settings);
  // The library would give the fill value for every such file that it cannot open, and no error.
  if (storage == H5D_VIRTUAL || ::H5Pget_external_count(*settings) > 0) {
    throw InputError(
        file->file()->path,
        fmt::format("{} has its values in other files; name those, or join them with h5repack", printable(array.name)));
  }
  const std::optional<EntryLayout> layout = layout_of(*Handle(file->checked(::H5Dget_type(*dataset))));
  const bool is_written = storage == H5D_CONTIGUOUS && ::H5Dget_storage_size(*dataset) != 0;
  const haddr_t offset = is_written ? ::H5Dget_offset(*dataset) : HADDR_UNDEF;
  if (!layout || offset == HADDR_UNDEF)
    return std::make_unique<DecodedDataset>(std::move(file), std::move(dataset), array, is_transposed, *settings,
                                            layout);
  const Window window{.offset = offset,
                      .shape = array.shape(),
                      .type = layout->type,
                      .by_columns = is_transposed && array.shape().cols > 1 && array.shape().rows > 1,
                      .big_endian = layout->big_endian};
  return source_in_place(window_storage(file->file(), window), facts_of("HDF5", array), array.dimensions.size() == 1);
}

}  // namespace bsp::io::hdf5
