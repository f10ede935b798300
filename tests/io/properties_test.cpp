// Properties over generated files. The seed is fixed, unless RC_PARAMS sets another.
#include <rapidcheck.h>

#include <bit>
#include <cmath>
#include <cstdlib>

#include <bsp/io/lines.hpp>

#include "io/loader.hpp"
#include "io/seq/java_bytes.hpp"
#include "tests/support/jobs.hpp"

namespace {

using namespace bsp::io;
using support::directory;

void check(void (*property)()) {
  ::setenv("RC_PARAMS", "seed=1729 max_success=150", 0);
  EXPECT_TRUE(rc::check(property));
}

std::size_t below(std::size_t limit) { return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit)); }

std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

WriteOptions any_write_options() {
  return {.threads = static_cast<int>(1 + below(3)),
          .sequence_file = {static_cast<SequenceFileOptions::VectorClass>(below(2)),
                            one_of({"none", "zlib", "gzip", "bzip2", "snappy", "lz4", "zstd"}), below(2) == 1}};
}

/// Adjacent ranges that cover `size` bytes.
std::vector<Range> any_splits(std::size_t size) {
  std::vector<std::size_t> cuts{0, size};
  for (std::size_t count = below(6); count > 0; --count) cuts.push_back(below(size + 1));
  std::ranges::sort(cuts);
  std::vector<Range> splits;
  for (std::size_t cut = 1; cut < cuts.size(); ++cut) splits.push_back({cuts[cut - 1], cuts[cut]});
  return splits;
}

TEST(Property, AMatrixReadsBackBitForBitFromEveryFormat) {
  check([] {
    const Shape shape{1 + below(9), 1 + below(9)};
    std::vector<double> values(shape.rows * shape.cols);
    const bool counting = below(4) == 0;  // Such a first row looks like a header.
    for (std::size_t index = 0; index < values.size(); ++index) {
      const auto any = std::bit_cast<double>(*rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
      values[index] = (counting && index < shape.cols) || std::isnan(any) ? static_cast<double>(index) : any;
    }
    const auto path = directory() / ("m" + one_of({".rows", ".npy", ".seq", ".mtx", ".csv", ".tsv", ".txt"}));
    write_matrix(path, shape, values, any_write_options());
    const Matrix back = read_matrix(path, {.threads = 2, .memory = below(2) << 20});
    RC_ASSERT(back.shape() == shape);
    RC_ASSERT(text_of(std::as_bytes(back.values())) == text_of(std::as_bytes(std::span(values))));
  });
}

TEST(Property, SplitsShareOutEveryRecordOnceAndInOrder) {
  check([] {
    const auto path = directory() / ("r" + one_of({".rows", ".seq"}));
    const RecordTypes types{"i64", "string"};
    WriteOptions options = any_write_options();
    if (options.sequence_file.codec == "bzip2") options.sequence_file.codec = "none";  // Slow on a megabyte.
    std::vector<std::string> written(below(40));
    AtomicFile output(path);
    const auto sink = format_for(path).write_records(output, types, options);
    sink->start(0);
    for (std::size_t index = 0; index < written.size(); ++index) {
      const std::size_t size = below(4) == 0 ? below(400'000) : below(9);
      std::vector<std::byte> value;
      seq::put_varint(value, size);
      written[index] = std::string(text_of(value)) + std::string(size, '\xff');
      sink->append({std::as_bytes(std::span(&index, 1)), bytes_of(written[index])});
    }
    sink->finish();
    output.publish();

    const auto file = std::make_shared<MappedFile>(path);
    const auto records = open_records(file);
    std::size_t count = 0;
    for (const Range bytes : any_splits(file->bytes().size())) {
      for (const auto reader = records->read(bytes, types); const auto record = reader->next(); ++count) {
        RC_ASSERT(text_of(record->key) == text_of(std::as_bytes(std::span(&count, 1))));
        RC_ASSERT(text_of(record->value) == written.at(count));
      }
    }
    RC_ASSERT(count == written.size());
  });
}

TEST(Property, SplitsShareOutEveryLineOnce) {
  check([] {
    const std::string line_end = one_of({"\n", "\r\n", "\r"});
    std::vector<std::string> lines(below(12));
    std::string text;
    for (std::string& line : lines)
      text += (line = std::string(below(9) == 0 ? below(140'000) : below(3), 'x')) + line_end;
    std::vector<std::string> found;
    for (const Range bytes : any_splits(text.size())) {
      for (LineCursor cursor(text, bytes); const auto line = cursor.next();) found.emplace_back(*line);
    }
    RC_ASSERT(found == lines);
  });
}

}  // namespace
