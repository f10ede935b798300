// Matrices of other types than f64, through the library's own calls. tests/programs compares conversions with NumPy's.
#include <fcntl.h>
#include <sys/mman.h>

#include <numeric>

#include <bsp/io/matrix_writer.hpp>

#include "io/dense_file.hpp"
#include "io/mapping.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::io {
namespace {

using namespace support;

template <class T>
Matrix stored(const std::string& name, const std::vector<T>& values, std::size_t cols,
              const ReadOptions& options = {}) {
  write_matrix(directory() / name, {values.data(), values.size() / cols, cols}, element_type_of<T>);
  return read_matrix(directory() / name, options);
}

TEST(Matrix, ABlockPointsIntoTheMappingOrHoldsACopyOfItself) {
  BlockView<float> same;
  BlockView<std::int64_t> converted;
  {
    const Matrix matrix = stored<float>("m.rows", {1, 2, 3, 4, 5, 6, 7, 8, 9}, 3);
    EXPECT_EQ(matrix.element_type(), ElementType::f32);
    same = matrix.read<float>({{1, 3}, {1, 3}});
    converted = matrix.read<std::int64_t>({{1, 3}, {1, 3}});
    EXPECT_EQ(same.data, matrix.unchecked_entries().address(1, 1));
    EXPECT_THROW(static_cast<void>(matrix.read<float>({{0, 1}, {2, 4}})), std::out_of_range);
  }
  EXPECT_EQ(same.stride, 3);
  EXPECT_EQ(converted.stride, 2);
  EXPECT_THAT(std::vector(same.row(1).begin(), same.row(1).end()), ElementsAre(8, 9));
  EXPECT_THAT(std::vector(converted.row(0).begin(), converted.row(0).end()), ElementsAre(5, 6));
}

TEST(Matrix, RowsOfAFloatFileAreLastingDoublesInMemoryOrInScratch) {
  std::vector<float> values(std::size_t{1500} * 1000);
  std::iota(values.begin(), values.end(), 0.5F);
  for (const std::uint64_t memory : {1 << 20, 1 << 30}) {
    const Matrix matrix = stored("m.npy", values, 1000, {.threads = 3, .memory = memory, .scratch_dir = directory()});
    const std::span<const double> last = matrix.row(1499);
    EXPECT_TRUE(std::ranges::equal(matrix.values(), values));
    EXPECT_EQ(last.data(), &matrix.values()[1499'000]);
  }
}

TEST(Matrix, AnEntryThatDoesNotFitIsRefusedAndARoundedIntegerIsNotedOnce) {
  std::vector<std::string> notes;
  const Matrix ids = stored<std::int64_t>("ids.npy", {1, 1LL << 60, -3, (1LL << 53) + 1}, 2,
                                          {.note = [&](const std::string& note) { notes.push_back(note); }});
  EXPECT_EQ(ids.read<double>({{0, 1}, {0, 2}}).data[1], 0x1p60);
  EXPECT_THAT(notes, IsEmpty());
  EXPECT_EQ(ids.values()[3], 0x1p53);
  EXPECT_EQ(ids.read<double>({{1, 2}, {1, 2}}).data[0], 0x1p53);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("row 1, column 1 holds 9007199254740993, which f64 holds only rounded")));
  EXPECT_THAT([&] { return ids.read<std::uint64_t>({{1, 2}, {0, 2}}); },
              refuses("row 1, column 0 holds -3, which u64 cannot hold"));
}

TEST(Rows, OpensTheDenseFixtureOfVersion2) {
  const Matrix matrix = read_matrix(FIXTURES "/dense-f32-v2.rows");
  EXPECT_EQ(matrix.element_type(), ElementType::f32);
  EXPECT_EQ(matrix.shape(), (Shape{3, 3}));
  EXPECT_THAT(std::vector(matrix.values().begin(), matrix.values().end()), ElementsAre(9, 4, 1, 9, 1, 8, 6, 3, 8));
}

/// Returns how many pages of a file are in the page cache.
std::size_t cached_pages(const std::filesystem::path& path) {
  const Mapping file(File::open(path));
  std::vector<unsigned char> flags(file.bytes().size() / ::getpagesize() + 1);
  EXPECT_EQ(::mincore(file.writable().data(), file.bytes().size(), flags.data()), 0);
  return std::ranges::count_if(flags, [](unsigned char flag) { return (flag & 1) != 0; });
}

TEST(MatrixWriter, AlignedBlocksBypassThePageCacheAndGiveTheSameFile) {
  const File probe = File::scratch(directory());
  if (probe.is_in_memory() || ::fcntl(probe.fd(), F_SETFL, O_DIRECT) != 0) GTEST_SKIP() << "no O_DIRECT here";
  const MatrixSpec spec({4001, 1001}, ElementType::f32);
  const Mapping memory(File::memory(20 << 20), Mapping::Access::write);
  for (const std::string extension : {".rows", ".npy"}) {
    for (const bool direct : {true, false}) {
      MatrixWriter writer(directory() / ((direct ? "direct" : "cached") + extension), spec,
                          {.threads = 2, .direct = direct});
      for (const Range rows : {Range{2001, 4001}, Range{0, 7}, Range{7, 2001}}) {
        const std::size_t lead =
            (writer.data_offset() + rows.begin * 1001 * sizeof(float)) % DenseFile::direct_alignment;
        auto* values = reinterpret_cast<float*>(memory.writable().data() + lead);
        std::iota(values, values + rows.size() * 1001, static_cast<float>(rows.begin * 1001));
        writer.write({rows, {0, 1001}}, ConstMatrixRef(values, rows.size(), 1001));
      }
      writer.publish();
    }
    EXPECT_LT(cached_pages(directory() / ("direct" + extension)),
              cached_pages(directory() / ("cached" + extension)) / 2);
    EXPECT_TRUE(read_file(directory() / ("direct" + extension)) == read_file(directory() / ("cached" + extension)));
    EXPECT_EQ(read_matrix(directory() / ("direct" + extension)).values().back(), 4001 * 1001 - 1);
  }
}

}  // namespace
}  // namespace bsp::io
