#include <sys/stat.h>

#include <numeric>
#include <random>

#include <bsp/io/matrix_writer.hpp>
#include <bsp/io/parallel.hpp>

#include "io/coverage.hpp"
#include "io/dense_file.hpp"
#include "io/leftover.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::io {
namespace {

using namespace support;

std::vector<double> numbered(Block block, std::size_t cols) {
  std::vector<double> values;
  for (std::size_t row = block.rows.begin; row < block.rows.end; ++row) {
    for (std::size_t col = block.cols.begin; col < block.cols.end; ++col)
      values.push_back(static_cast<double>(row * cols + col));
  }
  return values;
}

TEST(MatrixWriter, BlocksInAnyOrderFromManyThreadsGiveTheSameFile) {
  const Shape shape{700, 611};
  std::vector<Block> blocks;
  for (std::size_t band = 0; band < 9; ++band) {
    for (std::size_t panel = 0; panel <= band % 4; ++panel)
      blocks.push_back({split(shape.rows, 9, band), split(shape.cols, band % 4 + 1, panel)});
  }
  std::shuffle(blocks.begin(), blocks.end(), std::mt19937(1));
  for (const std::string extension : {".rows", ".NPY"}) {
    write_matrix(directory() / ("whole" + extension), shape, numbered({{0, shape.rows}, {0, shape.cols}}, shape.cols));
    MatrixWriter writer(directory() / ("blocks" + extension), shape);
    parallel_for(4, {0, blocks.size()}, [&](Range part) {
      for (std::size_t index = part.begin; index < part.end; ++index)
        writer.write(blocks[index], numbered(blocks[index], shape.cols));
    });
    writer.publish();
    EXPECT_TRUE(read_file(directory() / ("whole" + extension)) == read_file(directory() / ("blocks" + extension)));
    EXPECT_EQ(read_matrix(directory() / ("blocks" + extension)).values().back(), 700 * 611 - 1);
  }
}

TEST(MatrixWriter, SeveralThreadsShareALargeBlockOnDiskAndOnTmpfs) {
  const Shape shape{1501, 1001};
  write_matrix(directory() / "alone.rows", shape, numbered({{0, shape.rows}, {0, shape.cols}}, shape.cols));
  const Leftover in_memory(fmt::format("/dev/shm/bsp-test-{}.rows", ::getpid()));
  for (const std::string& path :
       {(directory() / "shared.rows").string(), fmt::format("/dev/shm/bsp-test-{}.rows", ::getpid())}) {
    MatrixWriter writer(path, shape, {.threads = 4});
    for (const Block block : {Block{{0, 701}, {0, 1001}}, Block{{701, 1501}, {0, 3}}, Block{{701, 1501}, {3, 1001}}})
      writer.write(block, numbered(block, shape.cols));
    writer.publish();
    EXPECT_TRUE(read_file(path) == read_file(directory() / "alone.rows")) << path;
  }
}

TEST(DenseFile, AFileInMemoryGetsItsPagesBeforeTheFirstWrite) {
  constexpr std::size_t size = std::size_t{16} << 20;
  const File file = File::memory(0);
  const DenseFile waiting(file, size, 4, true);
  for (struct stat status{}; static_cast<std::size_t>(status.st_blocks) * 512 < size; std::this_thread::yield())
    ASSERT_EQ(::fstat(file.fd(), &status), 0);
  EXPECT_EQ(file.size(), size);
}

TEST(MatrixWriter, EmptyShapesSurvive) {
  for (const char* name : {"m.rows", "m.npy"}) {
    for (const Shape shape : {Shape{0, 0}, Shape{0, 5}, Shape{5, 0}}) {
      write_matrix(directory() / name, shape, {});
      EXPECT_EQ(read_matrix(directory() / name).shape(), shape);
      EXPECT_TRUE(read_matrix(directory() / name).values().empty());
    }
  }
}

TEST(MatrixWriter, RefusesOverlapsGapsAndMisfitsAndLeavesNothing) {
  {
    MatrixWriter writer(directory() / "m.rows", {4, 4});
    writer.write({{0, 2}, {0, 4}}, std::vector<double>(8));
    EXPECT_THAT([&] { writer.write({{1, 3}, {2, 3}}, std::vector<double>(2)); },
                refuses<std::logic_error>("written twice: row 1, column 2"));
    EXPECT_THAT([&] { writer.write({{3, 5}, {0, 1}}, std::vector<double>(2)); },
                refuses<std::logic_error>("lie outside"));
    EXPECT_THAT([&] { writer.write({{2, 4}, {0, 4}}, std::vector<double>(7)); },
                refuses<std::logic_error>("take 8 values, not 7"));
    EXPECT_THAT([&] { writer.publish(); }, refuses<std::logic_error>("never written: rows 2 to 3, columns 0 to 3"));
  }
  EXPECT_THAT(names_in(directory()), IsEmpty());
}

TEST(MatrixWriter, RefusesAMatrixLargerThanItsDisk) {
  EXPECT_THAT([] { MatrixWriter(directory() / "m.rows", {1 << 24, 1 << 24}); }, refuses("its disk has"));
}

TEST(MatrixWriter, AFileIsNotPublishedAfterAWriteThatFailed) {
  MatrixWriter writer(directory() / "m.npy", MatrixSpec({1, 2}, ElementType::u8));
  EXPECT_THAT([&] { writer.write({{0, 1}, {0, 2}}, std::vector<double>{1, 300}); }, refuses("300"));
  EXPECT_THAT([&] { writer.publish(); }, refuses<std::logic_error>("an earlier write has failed"));
  EXPECT_FALSE(std::filesystem::exists(directory() / "m.npy"));
}

TEST(Coverage, AgreesWithAMapOfEveryEntry) {
  std::mt19937 random(7);
  const auto range = [&](std::size_t limit) {
    const std::size_t begin = random() % limit;
    return Range{begin, std::min(limit, begin + 1 + random() % 4)};
  };
  const auto entries = [](Block block) {
    const std::vector<double> numbers = numbered(block, 9);
    return std::set(numbers.begin(), numbers.end());
  };
  for (int trial = 0; trial < 30; ++trial) {
    Coverage coverage({11, 9});
    std::set<double> free = entries({{0, 11}, {0, 9}});
    for (int write = 0; write < 100; ++write) {
      const Block block{range(11), range(9)};
      const bool fits = std::ranges::includes(free, entries(block));
      ASSERT_EQ(!coverage.add(block), fits);
      if (fits) std::erase_if(free, [taken = entries(block)](double entry) { return taken.contains(entry); });
    }
    std::multiset<double> missing;
    for (const Block gap : coverage.missing()) missing.merge(entries(gap));
    EXPECT_TRUE(std::ranges::equal(missing, free));
  }
}

}  // namespace
}  // namespace bsp::io
