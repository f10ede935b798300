#include "io/plugins/zarr/metadata.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>
#include <map>

#include <bsp/core/convert.hpp>

#include "io/npy/header.hpp"
#include "io/text/number.hpp"

namespace bsp::io::zarr {
namespace {

using Json = nlohmann::json;

/// The names of format 3, in the order of ElementType.
constexpr std::array<std::string_view, 12> data_types{"float64", "float32", "float16", "bfloat16", "int8",   "int16",
                                                      "int32",   "int64",   "uint8",   "uint16",   "uint32", "uint64"};

/// A sound array uses something that bsp does not read.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Python writes NaN and Infinity without quotes among the attributes, and no other JSON parser takes that.
Json parse_as_python_does(std::string_view text) {
  std::string strict;
  for (bool is_in_a_string = false; !text.empty();) {
    std::size_t length = is_in_a_string && text.front() == '\\' ? 2 : 1;
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!is_in_a_string && text.starts_with(word)) std::tie(length, quote) = std::pair(word.size(), "\"");
    }
    if (text.front() == '"') is_in_a_string = !is_in_a_string;
    strict.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return Json::parse(strict);
}

/// Calls `read` with the parsed file, and gives its errors the file's name.
template <class Read>
auto with_json(const FileSet& files, const std::filesystem::path& path, Read read) {
  const SharedFile file = files.open(path);
  if (file->size() > std::size_t{64} << 20) throw InputError(file->path, "is past the limit of 64 MiB for metadata");
  try {
    return read(parse_as_python_does(file->text()));
  } catch (const Json::exception& error) {
    throw InputError(file->path, "is corrupt: " + printable(error.what()));
  } catch (const Malformed& error) {
    throw InputError(file->path, std::string("is corrupt: ") + error.what());
  } catch (const Unsupported& error) {
    throw InputError(file->path, fmt::format("uses {}, which bsp does not read", error.what()));
  }
}

const Json::array_t& items_of(const Json& list) { return list.get_ref<const Json::array_t&>(); }

std::vector<std::size_t> sizes_in(const Json& list) {
  std::vector<std::size_t> sizes;
  for (const Json& size : items_of(list)) sizes.push_back(size.get_ref<const Json::number_unsigned_t&>());
  return sizes;
}

Shape shape_in(const Json& list, const ArrayInfo& array) {
  const ArrayInfo chunk{.dimensions = sizes_in(list)};
  if (chunk.dimensions.size() != array.dimensions.size() || std::ranges::min(chunk.dimensions) == 0)
    throw Malformed("the shape of its chunks does not fit the array");
  return chunk.shape();
}

/// Returns the member, or an empty object. Unlike Json::value() it makes no copy, which for hostile nesting would
/// overflow the stack.
const Json& member(const Json& object, const char* name) {
  static const Json none = Json::object();
  return object.contains(name) && !object.at(name).is_null() ? object.at(name) : none;
}

std::string text_in(const Json& object, const char* name, const char* usual) {
  return member(object, name).is_object() ? usual : object.at(name).get<std::string>();
}

/// Format 3 lets a bare name stand for an object that has only that name.
std::string name_in(const Json& item) { return (item.is_string() ? item : item.at("name")).get<std::string>(); }

std::optional<ElementType> type_named(const std::string& name, int version) {
  if (version == 2) return npy::code_of(name) == "V2" ? std::nullopt : npy::element_type_for(name);
  if (name == "bool") return ElementType::u8;
  const auto* found = std::ranges::find(data_types, name);
  return found == data_types.end() ? std::nullopt : std::optional(static_cast<ElementType>(found - data_types.begin()));
}

void add_filter(std::string name, const Json& settings, TileEncoding& encoding, std::string& names) {
  static const std::map<std::string, Filter> filters{
      {"blosc", Filter::blosc}, {"bz2", Filter::bzip2},       {"crc32c", Filter::crc32c}, {"gzip", Filter::gzip},
      {"lz4", Filter::lz4},     {"shuffle", Filter::shuffle}, {"zlib", Filter::zlib},     {"zstd", Filter::zstd}};
  if (const std::string_view prefix = "numcodecs."; name.starts_with(prefix)) name.erase(0, prefix.size());
  if (!filters.contains(name)) throw Unsupported("the codec " + excerpt(name));
  if (name == "shuffle" && settings.value("elementsize", std::size_t{4}) != size_of(encoding.type))
    throw Unsupported("a shuffle of another size than that of its entries");
  if (name == "crc32c" && text_in(settings, "location", "end") != "end") throw Unsupported("a checksum at the start");
  encoding.filters.push_back(filters.at(name));
  if (!encoding.is_decodable()) throw Unsupported("two compressors in a row");
  names += (names.empty() ? "" : ", ") + name;
}

void add_codecs(const Json& codecs, std::size_t dimensions, TileEncoding& encoding, std::string& names) {
  for (const Json& codec : items_of(codecs)) {
    const std::string name = name_in(codec);
    const Json& settings = member(codec, "configuration");
    if (name == "transpose") {
      const std::vector<std::size_t> order = sizes_in(settings.at("order"));
      if (order.size() != dimensions || dimensions > 2) throw Unsupported("a transpose of other dimensions");
      encoding.by_columns = encoding.by_columns != (order.front() == 1);
    } else if (name == "bytes") {
      encoding.big_endian = text_in(settings, "endian", "little") == "big";
    } else {
      add_filter(name, settings, encoding, names);
    }
  }
}

void set_fill(const Json& value, Metadata& metadata) {
  const MatrixRef fill(metadata.fill.data(), metadata.encoding.type, 1, 1);
  const auto store = [&](const auto number) {
    const auto loss = find_loss({&number, 1, 1}, fill.type);
    if (loss && loss->kind == Loss::Kind::does_not_fit) throw Malformed("its fill value does not fit its type");
    convert({&number, 1, 1}, fill);
  };
  if (value.is_null()) return;
  if (value.is_boolean()) return store(std::uint8_t{value.get<bool>()});
  if (value.is_number_unsigned()) return store(value.get<std::uint64_t>());
  if (value.is_number_integer()) return store(value.get<std::int64_t>());
  if (value.is_number()) return store(value.get<double>());
  const auto text = value.get<std::string>();
  if (text == "NaN") return store(std::nan(""));
  if (text == "Infinity" || text == "-Infinity") return store(text == "Infinity" ? HUGE_VAL : -HUGE_VAL);
  std::uint64_t bits = 0;
  const char* const end = text.data() + text.size();
  if (!text.starts_with("0x") || std::from_chars(text.data() + 2, end, bits, 16).ptr != end)
    throw Malformed("its fill value is " + excerpt(text));
  std::memcpy(metadata.fill.data(), &bits, sizeof bits);
}

void read_version_2(const Json& json, const ArrayInfo& array, Metadata& metadata) {
  TileEncoding& encoding = metadata.encoding;
  encoding.shape = shape_in(json.at("chunks"), array);
  encoding.by_columns = json.at("order") == "F";
  encoding.big_endian = json.at("dtype").get<std::string>().starts_with('>');
  if (!member(json, "filters").empty()) {
    for (const Json& filter : items_of(json.at("filters")))
      add_filter(filter.at("id").get<std::string>(), filter, encoding, metadata.codecs);
  }
  if (const Json& compressor = member(json, "compressor"); !compressor.empty())
    add_filter(compressor.at("id").get<std::string>(), compressor, encoding, metadata.codecs);
  metadata.key_separator = text_in(json, "dimension_separator", ".");
}

void read_sharding(const Json& settings, const ArrayInfo& array, Metadata& metadata) {
  const Shape shard = std::exchange(metadata.encoding.shape, shape_in(settings.at("chunk_shape"), array));
  const Shape tile = metadata.encoding.shape;
  if (shard.rows % tile.rows != 0 || shard.cols % tile.cols != 0)
    throw Malformed("its shards do not hold whole chunks");
  Sharding sharding{{shard.rows / tile.rows, shard.cols / tile.cols},
                    text_in(settings, "index_location", "end") == "start"};
  if (sharding.tiles.rows > (std::size_t{1} << 24) / sharding.tiles.cols)
    throw Unsupported("over 2^24 chunks in a shard");
  sharding.index = {{sharding.tiles.rows * sharding.tiles.cols, 2}, ElementType::u64};
  std::string of_index;
  add_codecs(settings.at("index_codecs"), 3, sharding.index, of_index);
  if (sharding.index.filters.size() > (of_index == "crc32c" ? 1 : 0)) throw Unsupported("an index with " + of_index);
  metadata.codecs = "shards";
  add_codecs(settings.at("codecs"), array.dimensions.size(), metadata.encoding, metadata.codecs);
  metadata.sharding = std::move(sharding);
}

std::string separator_of(const Json& keys) {
  return text_in(member(keys, "configuration"), "separator", name_in(keys) == "v2" ? "." : "/");
}

void read_version_3(const Json& json, const ArrayInfo& array, Metadata& metadata) {
  if (!member(json, "storage_transformers").empty()) throw Unsupported("a storage transformer");
  const Json& grid = json.at("chunk_grid");
  if (name_in(grid) != "regular") throw Unsupported("the chunk grid " + excerpt(name_in(grid)));
  metadata.encoding.shape = shape_in(grid.at("configuration").at("chunk_shape"), array);
  const Json& keys = json.at("chunk_key_encoding");
  if (name_in(keys) != "default" && name_in(keys) != "v2") throw Unsupported("the keys " + excerpt(name_in(keys)));
  metadata.key_separator = separator_of(keys);
  if (name_in(keys) == "default") metadata.key_prefix = "c" + metadata.key_separator;
  metadata.has_scale_factor = member(json, "attributes").contains("scale_factor");
  const Json& codecs = json.at("codecs");
  if (items_of(codecs).size() == 1 && name_in(codecs[0]) == "sharding_indexed")
    return read_sharding(codecs[0].at("configuration"), array, metadata);
  add_codecs(codecs, array.dimensions.size(), metadata.encoding, metadata.codecs);
}

int version_in(const FileSet& files, const std::filesystem::path& directory) {
  if (files.holds(directory / "zarr.json")) return 3;
  return files.holds(directory / ".zarray") ? 2 : 0;
}

const char* file_of_version(int version) { return version == 3 ? "zarr.json" : ".zarray"; }

}  // namespace

std::optional<ArrayInfo> describe_array(const FileSet& files, const std::filesystem::path& directory,
                                        std::string name) {
  const int version = version_in(files, directory);
  if (version == 0) return std::nullopt;
  return with_json(files, directory / file_of_version(version), [&](const Json& json) -> std::optional<ArrayInfo> {
    if (json.at("zarr_format") != version) throw Unsupported("another version of Zarr than 2 and 3");
    if (version == 3 && json.at("node_type") != "array") return std::nullopt;
    const Json& stored = json.at(version == 3 ? "data_type" : "dtype");
    const std::string type_name = stored.is_array() ? "structures" : name_in(stored);
    const std::optional<ElementType> type = type_named(type_name, version);
    return ArrayInfo{std::move(name), sizes_in(json.at("shape")),
                     type ? std::string(name_of(*type)) : excerpt(type_name), type.has_value()};
  });
}

Metadata read_metadata(const FileSet& files, const std::filesystem::path& directory, const ArrayInfo& array) {
  Metadata metadata{.version = version_in(files, directory)};
  metadata.encoding.type = element_type_named(array.type).value_or(ElementType::f64);
  with_json(files, directory / file_of_version(metadata.version), [&](const Json& json) {
    (metadata.version == 3 ? read_version_3 : read_version_2)(json, array, metadata);
    set_fill(json.at("fill_value"), metadata);
    if (metadata.key_separator != "." && metadata.key_separator != "/") throw Malformed("its separator is not . or /");
  });
  if (metadata.version == 2 && files.holds(directory / ".zattrs"))
    metadata.has_scale_factor = files.open(directory / ".zattrs")->text().find("\"scale_factor\"") != std::string::npos;
  require_usable_tile(metadata.encoding.shape, metadata.encoding.type, files.name_of(directory));
  return metadata;
}

std::string text_of_metadata(MatrixSpec spec, std::size_t chunk_rows, const std::string& key_separator) {
  using Ordered = nlohmann::ordered_json;
  const auto named = [](const char* name, Ordered settings) {
    return Ordered{{"name", name}, {"configuration", std::move(settings)}};
  };
  const std::vector<std::size_t> shape = dimensions_of(spec);
  std::vector<std::size_t> chunk{chunk_rows};
  if (shape.size() == 2) chunk.push_back(std::max<std::size_t>(shape[1], 1));
  const Ordered json{
      {"zarr_format", 3},
      {"node_type", "array"},
      {"shape", shape},
      {"data_type", data_types.at(static_cast<std::size_t>(spec.type))},
      {"chunk_grid", named("regular", {{"chunk_shape", chunk}})},
      {"chunk_key_encoding", named("default", {{"separator", key_separator}})},
      {"fill_value", is_integer(spec.type) ? Ordered(0) : Ordered("NaN")},
      {"codecs", {named("bytes", {{"endian", "little"}}), named("zstd", {{"level", 1}, {"checksum", true}})}},
      {"attributes", Ordered::object()}};
  return json.dump(2) + '\n';
}

std::optional<std::string> key_separator_in(const std::string& text) {
  try {
    const Json json = parse_as_python_does(text);
    return separator_of(json.at("chunk_key_encoding"));
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace bsp::io::zarr
