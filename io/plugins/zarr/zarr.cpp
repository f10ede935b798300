// Reading Zarr: a directory with a file for each chunk or shard of an array, or a tree of such directories.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <bsp/core/convert.hpp>

#include "io/plugin.hpp"
#include "io/plugins/zarr/metadata.hpp"
#include "io/plugins/zarr/writer.hpp"

namespace bsp::io::zarr {
namespace {

class ZarrSource final : public ChunkedSource {
 public:
  ZarrSource(SharedFileSet files, std::filesystem::path directory, ArrayInfo array, Metadata metadata)
      : files_(std::move(files)),
        directory_(std::move(directory)),
        array_(std::move(array)),
        metadata_(std::move(metadata)),
        tile_(metadata_.encoding.shape),
        grid_(grid_of_tiles(array_.shape(), tile_, metadata_.encoding.type)) {}

  [[nodiscard]] Shape shape() const override { return array_.shape(); }
  [[nodiscard]] ElementType element_type() const override { return metadata_.encoding.type; }
  [[nodiscard]] bool is_one_dimensional() const override { return array_.dimensions.size() == 1; }
  [[nodiscard]] bool is_remote() const override { return files_->mirror() != nullptr; }
  [[nodiscard]] const ChunkGrid* chunks() const override { return &grid_; }

  [[nodiscard]] Facts facts() const override {
    Facts facts = facts_of(fmt::format("Zarr {}", metadata_.version), array_);
    facts.emplace_back("chunks", fmt::format("{} x {}", tile_.rows, tile_.cols));
    facts.emplace_back("codecs", metadata_.codecs.empty() ? "none" : metadata_.codecs);
    return facts;
  }

  void decode_chunk(Block chunk, const MatrixRef& to, const ReadOptions& /*options*/) const override {
    const Shape in_a_file = metadata_.sharding ? metadata_.sharding->tiles : Shape{1, 1};
    std::map<std::pair<std::size_t, std::size_t>, std::vector<Block>> by_file;
    for (const Block tile : tiles_in(chunk, tile_))
      by_file[{tile.rows.begin / tile_.rows / in_a_file.rows, tile.cols.begin / tile_.cols / in_a_file.cols}].push_back(
          tile);
    TileDecoder decoder;
    for (const auto& [numbers, tiles] : by_file) {
      const std::filesystem::path path = path_of(numbers.first, numbers.second);
      const SharedFile file = files_->holds(path) ? files_->open(path) : nullptr;
      try {
        const std::vector<std::optional<Range>> places = find_tiles(file.get(), tiles, decoder);
        std::vector<Range> present;
        for (const std::optional<Range>& bytes : places) {
          if (bytes) present.push_back(*bytes);
        }
        const Lease lease = file ? file->fetch(joined(std::move(present)), Keep::until_decoded) : nullptr;
        for (std::size_t number = 0; number < tiles.size(); ++number) {
          const MatrixRef into = place_of(tiles[number], chunk, to);
          const std::optional<Range>& bytes = places[number];
          bytes ? decoder.decode(file->place().subspan(bytes->begin, bytes->size()), metadata_.encoding, into)
                : fill(into);
        }
      } catch (const Malformed& error) {
        throw InputError(files_->name_of(path), std::string("is a damaged chunk: ") + error.what());
      }
    }
  }

 private:
  [[nodiscard]] std::filesystem::path path_of(std::size_t row, std::size_t col) const {
    const std::string second = is_one_dimensional() ? "" : metadata_.key_separator + std::to_string(col);
    return directory_ / fmt::format("{}{}{}", metadata_.key_prefix, row, second);
  }

  /// Returns where each of `tiles` lies in their file, or nothing for one that was never written.
  std::vector<std::optional<Range>> find_tiles(const MappedFile* file, const std::vector<Block>& tiles,
                                               TileDecoder& decoder) const {
    if (file == nullptr) return std::vector<std::optional<Range>>(tiles.size());
    if (!metadata_.sharding) return {Range{0, file->size()}};
    const auto& [counts, index_is_first, encoding] = *metadata_.sharding;
    const std::size_t index_bytes = encoding.bytes() + encoding.filters.size() * sizeof(std::uint32_t);
    if (file->size() < index_bytes) throw Malformed("the shard is shorter than its index");
    std::vector<std::uint64_t> index(2 * encoding.shape.rows);
    decoder.decode(file->bytes(index_is_first ? 0 : file->size() - index_bytes, index_bytes), encoding,
                   {index.data(), encoding.shape.rows, 2});
    std::vector<std::optional<Range>> places;
    for (const Block tile : tiles) {
      const std::size_t number =
          tile.rows.begin / tile_.rows % counts.rows * counts.cols + tile.cols.begin / tile_.cols % counts.cols;
      const auto [offset, size] = std::pair(index[2 * number], index[2 * number + 1]);
      places.emplace_back();
      if (offset == UINT64_MAX && size == UINT64_MAX) continue;
      if (offset > file->size() || size > file->size() - offset) throw Malformed("its index leads past its end");
      places.back() = Range{offset, offset + size};
    }
    return places;
  }

  void fill(const MatrixRef& to) const {
    with_element_type(to.type, [&]<class T>(T value) {
      convert({metadata_.fill.data(), to.type, 1, 1}, {&value, 1, 1});
      for (std::size_t row = 0; row < to.rows; ++row) std::fill_n(static_cast<T*>(to.address(row, 0)), to.cols, value);
    });
  }

  SharedFileSet files_;
  std::filesystem::path directory_;
  ArrayInfo array_;
  Metadata metadata_;
  Shape tile_;
  ChunkGrid grid_;
};

class Hierarchy final : public ArrayFile {
 public:
  explicit Hierarchy(SharedFileSet files) : files_(std::move(files)) {}

  [[nodiscard]] std::vector<ArrayInfo> arrays() const override {
    std::vector<ArrayInfo> found;
    for (std::vector<std::string> unseen{""}; !unseen.empty();) {
      const std::string name = std::move(unseen.back());
      unseen.pop_back();
      if (auto array = describe_array(*files_, directory_of(name), name)) {
        found.push_back(std::move(*array));
        continue;
      }
      for (const auto& [path, is_directory] : files_->entries(directory_of(name))) {
        if (is_directory) unseen.push_back(std::filesystem::path(name) / path.filename());
      }
    }
    std::ranges::sort(found, {}, &ArrayInfo::name);
    return found;
  }

  [[nodiscard]] std::unique_ptr<MatrixSource> open(const std::string& name, const ReadOptions& options) const override {
    // The one array of a directory needs no name, even if it is a vector. look_up() has led here if one was named.
    std::optional<ArrayInfo> own =
        name.empty() || name == "/" ? describe_array(*files_, files_->path(), "/") : std::nullopt;
    ArrayInfo array = own ? choose_array({*own}, "/", files_->name()) : choose_array(arrays(), name, files_->name());
    if (own) array.name.clear();
    const std::filesystem::path directory = directory_of(array.name);
    Metadata metadata = read_metadata(*files_, directory, array);
    if (metadata.has_scale_factor) note_unapplied_scale(options, files_->name());
    return std::make_unique<ZarrSource>(files_, directory, array, std::move(metadata));
  }

 private:
  [[nodiscard]] std::filesystem::path directory_of(const std::string& name) const {
    return name.empty() ? files_->path() : files_->path() / name;
  }

  SharedFileSet files_;
};

const Format format{.extension = ".zarr",
                    .names_arrays = true,
                    .open_folder = [](SharedFileSet files) -> std::unique_ptr<ArrayFile> {
                      return std::make_unique<Hierarchy>(std::move(files));
                    },
                    .write_folder = write_array,
                    .folder_kind = &single_array};

}  // namespace
}  // namespace bsp::io::zarr

extern "C" const bsp::io::Plugin bsp_io_plugin{.format = &bsp::io::zarr::format};
