// Reads the fuzzer's bytes as a file of the format FUZZED. Anything but a result or an InputError is a fault.
#include <cstdlib>
#include <fstream>

#include <bsp/io/sparse.hpp>

#include "io/format.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace bsp::io;

const std::string extension = "." FUZZED;

void write_seeds(const std::filesystem::path& stem, const WriteOptions& options) {
  write_matrix(stem.string() + "-matrix" + extension, {2, 3}, std::vector{1.5, -2.0, 0.0, 1e300, 5.0, 6.25}, options);
  const std::vector<std::int16_t> integers{1, -2, 3};
  write_matrix(stem.string() + "-integers" + extension, {integers.data(), 3, 1}, bsp::ElementType::i16, options);
  const auto path = stem.string() + "-records" + extension;
  if (format_for(path).write_records == nullptr) return;
  AtomicFile output(path);
  const auto sink = format_for(path).write_records(output, {"string", "i32"}, options);
  sink->start(0);
  for (int count = 0; count < 3; ++count) sink->append({bytes_of("\x02hi"), bytes_of("1234")});
  sink->finish();
  output.publish();
}

/// The count of records, over splits that end at `cut` and start there.
std::size_t count_records(const RecordFile& records, std::size_t size, std::size_t cut) {
  std::size_t count = 0;
  for (const Range bytes : {Range{0, cut}, Range{cut, size}}) {
    for (const auto reader = records.read(bytes, records.types()); reader->next();) ++count;
  }
  return count;
}

/// Two splits must together give the entries of the whole file.
void read_sparse(const SharedFile& file) {
  const std::size_t size = file->bytes().size();
  const auto count = [&](Range bytes) { return read_sparse_entries(file->text(), bytes, file->path).size(); };
  if (count({0, size}) != count({0, size / 2}) + count({size / 2, size})) std::abort();
}

void read(const SharedFile& file) {
  const std::size_t size = file->bytes().size();
  if (extension == ".mtx" && size % 3 == 0) return read_sparse(file);
  if (const auto records = open_records(file)) {
    if (count_records(*records, size, size) != count_records(*records, size, size / 2)) std::abort();
    return;
  }
  ReadOptions options{.note = [](const std::string&) {}};
  if (size % 4 == 1) options.text = {.decimal = ',', .header_row = size % 8 == 1};
  if (size % 16 == 2) options.text = {.separator = ' ', .decimal = '.', .label_column = size % 32 == 2};
  if (size % 16 == 6) options.text = {.empty_cells_are_nan = size % 32 == 6, .columns = size % 3 == 0 ? "3-,x" : ""};
  const auto source = open_matrix(file, options);
  if (dense_bytes(source->shape(), file->path) > (std::size_t{1} << 20) || source->shape().rows > (1U << 20)) return;
  std::vector<double> values(source->shape().rows * source->shape().cols);
  source->decode(values, options);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto corpus = fuzzing::corpus_folder(*argc, *argv);
  // bsp does not write these two, so their seeds must come from SEEDS.
  if (corpus.empty() || extension == ".npz" || extension == ".fvecs") return 0;
  std::ofstream(corpus / "table") << "Title\n,x,y,kind\n#a,1.0,,red\n,,,\n\"b,c\",NA,2.5-100,blue\nTotal,3,4,x\n";
  std::ofstream(corpus / "sparse") << "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 -1.5\n";
  std::ofstream(corpus / "libsvm") << "1 qid:2 1:0.5 3:2 # note\n-1\n";
  std::ofstream(corpus / "octave") << "# name: S\n# type: sparse matrix\n# nnz: 1\n# rows: 2\n# columns: 2\n1 2 4\n";
  for (const std::string codec : {"none", "zlib", "gzip", "bzip2", "snappy", "lz4", "zstd"}) {
    write_seeds(corpus / codec, {.sequence_file = {.codec = codec}});
    write_seeds(corpus / (codec + "-mahout"),
                {.sequence_file = {SequenceFileOptions::VectorClass::mahout, codec, true}});
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    read(fuzzing::Input(data, size, "input" + extension).file);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): refusing is right
  }
  return 0;
}
