// Reads the fuzzer's bytes as a Zarr array: its metadata, a zero byte, and the contents of its first chunk or shard.
#include <fstream>

#include "io/loader.hpp"
#include "io/store/mirror.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace bsp::io;

/// Serves the fuzzer's bytes, which also takes them through a mirror. The version of an object is its contents.
class Contents final : public Store {
 public:
  std::optional<Object> find(const std::string& /*path*/) override { return std::nullopt; }

  void read(const Object& object, std::uint64_t offset, std::span<std::byte> bytes) override {
    std::ranges::copy(bytes_of(object.version).subspan(offset, bytes.size()), bytes.begin());
  }
};

void read(const std::string& metadata, const std::string& chunk) {
  const bool is_version_2 = metadata.find("dtype") != std::string::npos;
  std::vector<Object> objects{{is_version_2 ? "a/.zarray" : "a/zarr.json", metadata.size(), metadata}};
  for (const char* key : {"a/0", "a/0.0", "a/c/0", "a/c/0/0"}) objects.push_back({key, chunk.size(), chunk});
  std::ranges::sort(objects, {}, &Object::path);
  const auto mirror = std::make_shared<Mirror>(std::make_shared<Contents>(), objects, File::memory(0), 0);
  const auto source = open_zarr(std::make_shared<FileSet>(Listing{"a", "", true, objects}, mirror), {});
  const auto [rows, cols] = source->shape();
  // A chunk may have up to 4 GiB, which is more than the fuzzer may allocate.
  const Facts facts = source->facts();
  if (std::max(rows, cols) > 256 || std::ranges::find(facts, "chunks", &Facts::value_type::first)->second.size() > 9)
    return;
  std::vector<double> values(rows * cols);
  source->decode(values, {.note = [](const std::string&) {}});
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto corpus = fuzzing::corpus_folder(*argc, *argv);
  if (corpus.empty()) return 0;
  std::ofstream(corpus / "v2") << R"({"zarr_format": 2, "shape": [3, 2], "chunks": [2, 2], "dtype": ">i2", "order": "F",
      "fill_value": 7, "compressor": null, "filters": [{"id": "shuffle", "elementsize": 2}]})"
                               << '\0' << "12345678";
  std::ofstream(corpus / "v3") << R"({"zarr_format": 3, "node_type": "array", "shape": [3], "data_type": "float16",
      "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2]}}, "chunk_key_encoding": "default",
      "fill_value": "NaN", "codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [2],
      "codecs": ["bytes", "zstd"], "index_codecs": ["bytes"]}}]})"
                               << '\0' << std::string(16, '\xff');
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  const std::size_t end = std::min(text.find('\0'), size);
  try {
    read(text.substr(0, end), text.substr(std::min(end + 1, size)));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): refusing is right
  }
  return 0;
}
