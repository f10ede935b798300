#include "bsp/config/file_settings.hpp"

#include <strings.h>

#include <algorithm>
#include <array>

#include "bsp/config/settings.hpp"
#include "bsp/console.hpp"

namespace bsp::config {

namespace {

const std::vector<std::string> read_modes{"mmap", "read", "direct"};
const std::vector<std::string> empty_cell_choices{"nan", "skip"};
constexpr std::array<std::string_view, 7> text_keys{
    "bsp.input.separator",  "bsp.input.decimal",     "bsp.input.header.row", "bsp.input.label.column",
    "bsp.input.skip.lines", "bsp.input.empty.cells", "bsp.input.columns"};
const std::vector<std::string> vector_classes{"hama", "mahout"};
const std::vector<std::string> codecs{"none", "zlib", "gzip", "bzip2", "snappy", "lz4", "zstd"};
const std::vector<std::string> compression_units{"block", "record"};

std::optional<char> character(const Config& config, std::string_view key) {
  const auto text = config.find(key);
  if (!text) return std::nullopt;
  for (const auto& [name, letter] :
       {std::pair{"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}, {"comma", ','}, {"semicolon", ';'}, {"point", '.'}}) {
    if (::strcasecmp(text->c_str(), name) == 0) return letter;
  }
  if (text->size() != 1) config.reject(key, is_not(*text, "tab, space or one character"));
  return text->front();
}

std::filesystem::path scratch_dir(const Config& config) {
  const auto path = config.get<std::filesystem::path>("bsp.scratch.dir");
  std::error_code error;
  if (!std::filesystem::is_directory(path, error))
    config.reject("bsp.scratch.dir", is_not(path.string(), "a directory"));
  return path;
}

/// Returns the layout for the input at `path`, or with an empty path the one for all inputs.
io::TextLayout text_layout(const Config& config, const std::filesystem::path& path) {
  const auto key = [&](std::string_view shared) {
    const std::string own = key_for_one_input(shared, path);
    return config.entries().contains(own) ? own : std::string(shared);
  };
  io::TextLayout layout{character(config, key("bsp.input.separator")), character(config, key("bsp.input.decimal")),
                        config.find<bool>(key("bsp.input.header.row")),
                        config.find<bool>(key("bsp.input.label.column")),
                        config.get<std::size_t>(key("bsp.input.skip.lines"))};
  if (config.find(key("bsp.input.empty.cells")))
    layout.empty_cells_are_nan = choice(config, key("bsp.input.empty.cells"), empty_cell_choices) == 0;
  layout.columns = config.get(key("bsp.input.columns"), std::string());
  if (const char decimal = layout.decimal.value_or('.'); decimal != '.' && decimal != ',')
    config.reject(key("bsp.input.decimal"), "it must be a point or a comma");
  return layout;
}

}  // namespace

bool is_text_key(std::string_view key) { return std::ranges::find(text_keys, key) != text_keys.end(); }

std::string key_for_one_input(std::string_view key, const std::filesystem::path& path) {
  return fmt::format("{}:{}", key, path.string());
}

io::ReadOptions read_options(const Config& config) {
  io::ReadOptions options{.mode = static_cast<io::ReadMode>(choice(config, "bsp.input.read.mode", read_modes)),
                          .lock_memory = config.get<bool>("bsp.input.lock.memory"),
                          .scratch_dir = scratch_dir(config),
                          .text = text_layout(config, {}),
                          .note = [](const std::string& text) { console::err(fmt::format("bsp: note: {}\n", text)); }};
  options.cache_bytes = config.find<ByteSize>("bsp.cache.size").value_or(ByteSize{}).bytes;
  for (const auto& [key, entry] : config.entries()) {
    const std::size_t colon = key.find(':');
    if (colon != std::string::npos && is_text_key(key.substr(0, colon)))
      options.text_by_path[key.substr(colon + 1)] = text_layout(config, key.substr(colon + 1));
  }
  return options;
}

io::WriteOptions write_options(const Config& config) {
  return {.scratch_dir = scratch_dir(config),
          .sequence_file = {static_cast<io::SequenceFileOptions::VectorClass>(
                                choice(config, "bsp.output.seq.class", vector_classes)),
                            codecs[choice(config, "bsp.output.seq.codec", codecs)],
                            choice(config, "bsp.output.seq.unit", compression_units) == 1},
          .direct = config.get<bool>("bsp.output.direct")};
}

Option KeyFlags::add(const char* name, const char* value_name, const char* key, const char* help) {
  return options.add(name, unused_text_, help).value_name(value_name).key(key);
}

Option KeyFlags::add_switch(const char* name, const char* key, const char* help) {
  return options.add(name, unused_switch_, help).key(key);
}

void KeyFlags::add_resources() {
  add("memory", "SIZE", "bsp.peer.memory", "memory for each process, such as 512M or 8G");
  add("scratch-dir", "DIR", "bsp.scratch.dir", "where data goes that does not fit in memory");
  add("cache-size", "SIZE", "bsp.cache.size", "how much of that may cache each input that is fetched or decoded");
}

void KeyFlags::add_reading() {
  add("read-mode", "", "bsp.input.read.mode", "map inputs, or read them, or read them past the page cache")
      .choices(read_modes);
  add_switch("lock-memory", "bsp.input.lock.memory", "lock inputs in memory");
  add("separator", "CHAR", "bsp.input.separator", "between the columns of text: tab, space or one character");
  add("decimal", ".|,", "bsp.input.decimal", "the decimal mark of a matrix in text");
  add("header-row", "yes|no", "bsp.input.header.row", "whether its first row names the columns");
  add("label-column", "yes|no", "bsp.input.label.column", "whether its first column names the rows");
  add("columns", "LIST", "bsp.input.columns", "the columns to read, such as x,y or 2-5, or to drop, such as ^id");
  add("empty-cells", "nan|skip", "bsp.input.empty.cells", "whether empty rows and outer columns are NaN or padding");
  add("skip-lines", "N", "bsp.input.skip.lines",
      "lines to pass over at the top of each text file. This flag and the six above take FILE=VALUE for one input");
}

void KeyFlags::add_writing() {
  add("seq-class", "", "bsp.output.seq.class", "whose vectors a .seq matrix holds").choices(vector_classes);
  add("seq-codec", "", "bsp.output.seq.codec", "how to compress a .seq output").choices(codecs).value_name("CODEC");
  add("seq-unit", "", "bsp.output.seq.unit", "what the codec takes at a time").choices(compression_units);
}

}  // namespace bsp::config
