#include <fstream>
#include <numeric>

#include "io/atomic_file.hpp"
#include "io/rows/records.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::io::rows {
namespace {

using namespace support;
using Pairs = std::vector<std::pair<std::string, std::string>>;

std::filesystem::path write_records(const Pairs& records, const std::map<std::string, std::string>& metadata = {}) {
  auto path = directory() / "records.rows";
  AtomicFile output(path);
  RecordWriter writer(output, {Layout::records, {}, "custom", "custom", metadata});
  for (const auto& [key, value] : records) writer.append({bytes_of(key), bytes_of(value)});
  writer.finish();
  output.publish();
  return path;
}

Pairs read_records(const Container& container, Range range) {
  Pairs records;
  RecordCursor cursor(container, range);
  while (const auto record = cursor.next()) records.emplace_back(text_of(record->key), text_of(record->value));
  return records;
}

void read_whole(const std::filesystem::path& path) {
  const Container container(std::make_shared<MappedFile>(path));
  if (container.header().layout == Layout::dense) {
    static_cast<void>(read_matrix(path).values());
  } else {
    read_records(container, {0, container.record_count()});
  }
}

TEST(Rows, OpensTheDenseFixtureOfVersion1) {
  const Matrix matrix = read_matrix(FIXTURES "/dense-v1.rows");
  EXPECT_EQ(matrix.shape(), (Shape{2, 3}));
  EXPECT_THAT(std::vector(matrix.values().begin(), matrix.values().end()), ElementsAre(9, 4, 1, 9, 1, 8));
}

TEST(Rows, OpensTheRecordsFixtureOfVersion1) {
  const Container container(std::make_shared<MappedFile>(FIXTURES "/records-v1.rows"));
  EXPECT_EQ(container.header().key_type, "string");
  EXPECT_EQ(container.header().value_type, "i64");
  const auto count = [](char low) { return low + std::string(7, '\0'); };
  EXPECT_EQ(read_records(container, {0, container.record_count()}),
            (Pairs{{"\2be", count(2)}, {"\3not", count(1)}, {"\2or", count(1)}, {"\2to", count(2)}}));
}

TEST(Rows, DenseValuesStartOnAPageAndAreNotCopied) {
  const Matrix matrix = read_matrix(FIXTURES "/dense-v1.rows");
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(matrix.values().data()) % 4096, 0);
  std::string maps;
  std::getline(std::ifstream("/proc/self/maps"), maps, '\0');
  const auto mapping = maps.find(fmt::format("{:x}-", reinterpret_cast<std::uintptr_t>(matrix.values().data()) - 4096));
  ASSERT_NE(mapping, std::string::npos);
  EXPECT_THAT(maps.substr(mapping, maps.find('\n', mapping) - mapping), HasSubstr("dense-v1.rows"));
}

TEST(Rows, EveryCutAndEveryChangedByteIsFound) {
  for (const char* fixture : {FIXTURES "/dense-v1.rows", FIXTURES "/records-v1.rows"}) {
    const std::string whole = read_file(fixture);
    for (std::size_t at = 0; at < whole.size(); at += at > 128 && at < 4000 ? 61 : 1) {
      std::string flipped = whole;
      flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
      EXPECT_THROW(read_whole(write_file("flipped.rows", flipped)), InputError) << fixture << " at " << at;
      EXPECT_THROW(read_whole(write_file("cut.rows", whole.substr(0, at))), InputError) << fixture << " at " << at;
    }
    EXPECT_THROW(read_whole(write_file("longer.rows", whole + whole)), InputError);
  }
}

TEST(Rows, ANewerVersionIsNamed) {
  std::string bytes = read_file(FIXTURES "/dense-v1.rows");
  bytes[8] = 4;
  EXPECT_THAT([&] { read_whole(write_file("new.rows", bytes)); }, refuses("has .rows version 4"));
}

TEST(Rows, AShapeThatWrapsIsRefusedThoughItsChecksumsAreRight) {
  const auto header =
      encode_header({Layout::dense, {std::size_t{1} << 32, std::size_t{1} << 29}, "i64", "vector<f64>", {}});
  const std::string bytes =
      std::string(text_of(header)).append(text_of(encode_footer(header, {}, std::size_t{1} << 32)));
  EXPECT_THAT([&] { read_matrix(write_file("wraps.rows", bytes)); }, refuses("past the limit of 2^48 entries"));
}

TEST(Rows, OnlyTheBlocksOfTheRowsReadAreChecked) {
  std::vector<double> values(std::size_t{1000} * 500);
  std::iota(values.begin(), values.end(), 0);
  write_matrix(directory() / "m.rows", {1000, 500}, values);
  std::string bytes = read_file(directory() / "m.rows");
  bytes[4096 + std::size_t{999} * 500 * 8] ^= 1;
  const Matrix matrix = read_matrix(write_file("m.rows", bytes));
  EXPECT_EQ(matrix.row(700)[1], 700 * 500 + 1);
  EXPECT_THAT([&] { return matrix.row(999); }, refuses("block 3"));
  EXPECT_THROW(static_cast<void>(matrix.row(1000)), std::out_of_range);
}

TEST(Rows, AnySplitOfRecordsGivesEachOnce) {
  Pairs records;
  for (std::size_t number = 0; number < 3000; ++number) {
    records.emplace_back(std::to_string(number), std::string(number == 1500 ? 700'000 : number * 7 % 400, 'v'));
  }
  records.emplace_back("", "");
  const Container container(std::make_shared<MappedFile>(write_records(records, {{"source", "a test"}})));
  ASSERT_GT(container.index().size(), 2);
  EXPECT_EQ(container.header().metadata.at("source"), "a test");
  for (const std::size_t parts : {1, 2, 7, 100}) {
    Pairs joined;
    for (std::size_t part = 0; part < parts; ++part) {
      std::ranges::move(read_records(container, split(records.size(), parts, part)), std::back_inserter(joined));
    }
    EXPECT_TRUE(joined == records) << parts;
  }
}

TEST(Rows, AFileMayHoldNoRecords) {
  const Container container(std::make_shared<MappedFile>(write_records({})));
  EXPECT_EQ(container.record_count(), 0);
  EXPECT_THAT([] { read_matrix(directory() / "records.rows"); }, refuses("not a matrix"));
}

}  // namespace
}  // namespace bsp::io::rows
