// Matrices and outputs that the caller of bsp::start lends to its job.
#include <unistd.h>

#include <numeric>

#include <bsp/io/memory_file.hpp>

#include "bsp/os/process.hpp"
#include "io/file.hpp"
#include "tests/support/jobs.hpp"

namespace {

using namespace support;

constexpr bsp::MatrixInput source{"source"};
constexpr bsp::MatrixOutput lent_copy{"copy"};

struct Copier : bsp::App {
  void prepare(bsp::Job& job) override { job.add_output(lent_copy, job.add_input(source, "lent").shape(), "lent.npy"); }

  void bsp(bsp::Peer& peer) override {
    const bsp::io::Matrix matrix = peer.matrix(source);
    const bsp::Range rows = peer.split(matrix.shape().rows);
    peer.write(lent_copy, {rows, {0, matrix.shape().cols}}, bsp::Array<double>::copy_of(matrix.rows(rows)));
  }

  void finish(bsp::Job& job) override { job.add_figure("first", job.read(lent_copy).values().front()); }
};

/// Lends a window on the numbers from 0 to 23.
bsp::JobResult copy_window(const bsp::io::Window& window, const bsp::io::MemoryFile& output) {
  std::vector<float> numbers(24);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const bsp::io::MemoryFile input(bsp::ConstMatrixRef(numbers.data(), 4, 6));
  return bsp::start(
             {.app = bsp::os::own_executable(),
              .peers = 2,
              .environment = {{"BSP_TEST_PROGRAM", std::to_string(bsp::testing::detail::Enlisted<Copier>::number)},
                              {"XDG_STATE_HOME", directory() / "state"}},
              .directory = directory(),
              .lent_matrices = {{"lent", {input.descriptor(), window}}},
              .lent_outputs = {{"lent.npy", output.descriptor()}}})
      .wait();
}

TEST(Lending, AJobReadsAWindowAndWritesIntoTheCallersFile) {
  const bsp::io::MemoryFile output(0);
  const bsp::JobResult result = copy_window({7 * sizeof(float), {3, 2}, bsp::ElementType::f32, 6, true}, output);
  ASSERT_EQ(result.status, 0) << result.err;
  const bsp::io::Matrix found = bsp::io::read_matrix(bsp::io::descriptor_path(::getpid(), output.descriptor()));
  EXPECT_EQ(std::vector(found.values().begin(), found.values().end()), (std::vector<double>{7, 13, 8, 14, 9, 15}));
  EXPECT_EQ(result.figures, (bsp::Figures{{"first", {7}}}));
  EXPECT_TRUE(result.outputs.empty());
  EXPECT_FALSE(std::filesystem::exists(directory() / "lent.npy"));
}

TEST(Lending, AWindowMustLieInsideItsFile) {
  constexpr auto f32 = bsp::ElementType::f32;
  for (const bsp::io::Window& window : std::vector<bsp::io::Window>{{1, {4, 6}, f32},
                                                                    {0, {5, 6}, f32},
                                                                    {0, {2, 6}, f32, 5},
                                                                    {0, {3, 1}, f32, SIZE_MAX / 2 + 1},
                                                                    {SIZE_MAX, {1, 1}, f32}}) {
    const bsp::JobResult result = copy_window(window, bsp::io::MemoryFile(0));
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, testing::HasSubstr("lent: has rows that overlap, or that lie past the end"));
  }
}

}  // namespace
