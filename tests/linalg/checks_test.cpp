// Every check of the algorithms, against a planted fault. tests/programs compares their results with other libraries'.
#include <bsp/io/generate.hpp>
#include <bsp/linalg.hpp>

#include "tests/linalg/faulty_device.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::linalg {
namespace {

using namespace support;

constexpr MatrixInput data{"data"};
constexpr MatrixInput sides{"sides"};
constexpr MatrixOutput checked_output{"result"};
constexpr std::size_t columns = 30;
constexpr std::size_t wanted = 4;

/// Runs the algorithm that the key `job` names. The peer `faulty.peer` makes the mistake that `fault` names.
class FaultyJob final : public App {
 public:
  void prepare(Job& job) override {
    const std::string name = job.config().get("job");
    const std::size_t rows = job.add_input(data, "data.npy").shape().rows;
    job.add_input(sides, "sides.npy");
    const std::map<std::string, Shape> shapes{
        {"kmeans", {rows, 1}}, {"gram", {columns, columns}}, {"lstsq", {columns, 1}}};
    job.add_output(checked_output, shapes.contains(name) ? shapes.at(name) : Shape{rows, wanted}, "result.npy");
  }

  void bsp(Peer& peer) override {
    const std::string name = peer.config().get("job");
    const std::string fault =
        peer.index() == peer.config().get<int>("faulty.peer") ? peer.config().get("fault") : "none";
    faults::FaultyDevice device(fault, peer.config().get<std::size_t>("faulty.cols"));
    Context context(peer, &device);
    const io::Matrix x = peer.matrix(data);
    OutputSink sink(peer, checked_output);
    if (name == "knn") knn(context, x, nullptr, {wanted}, sink);
    if (name == "gram") Gram(context, x, GramKind::covariance, sink).solve();
    if (name == "pca") Pca(context, x, {wanted}, &sink).solve();
    if (name == "randomised")
      Pca(context, x, {.components = wanted, .method = PcaMethod::randomised, .iterations = 5}, &sink).solve();
    if (name == "kmeans") {
      KMeans solver(context, x, spaced_rows(x, 9));
      for (int iteration = 0; iteration < 4; ++iteration) solver.step();
      solver.finish(&sink);
    }
    if (name == "lstsq") fit(peer, context, fault);
  }

 private:
  /// LAPACK is not the device's, so the fault is planted in the data, which differs between the two passes.
  static void fit(Peer& peer, Context& context, const std::string& fault) {
    LeastSquares honest(context, peer.matrix(data), peer.matrix(sides));
    LeastSquares misled(context, peer.matrix(data),
                        fault == "none" ? peer.matrix(sides) : io::read_matrix("spoilt.npy"));
    for (int step = 0; step < 4; ++step) misled.step();
    Writer state;
    misled.save(state);
    Reader reader(state.bytes());
    honest.restore(reader);
    honest.solve();
    if (peer.index() == 0) peer.write(checked_output, {{0, columns}, {0, 1}}, honest.result().x.values);
  }
};

class LinalgFault : public ::testing::Test {
 protected:
  void SetUp() override { generate(600); }

  static void generate(std::size_t rows) {
    io::generate_matrix(directory() / "data.npy", {{rows, columns}, ElementType::f32}, io::Distribution::uniform, 1);
    std::vector<double> b(rows, 1);
    io::write_matrix(directory() / "sides.npy", {rows, 1}, b);
    b[7] += 1e-6;
    io::write_matrix(directory() / "spoilt.npy", {rows, 1}, b);
  }

  /// The job must succeed without a fault. With each, it must fail for that cause and publish nothing.
  static void expect_caught(const std::string& job, const std::map<std::string, std::string>& causes,
                            std::size_t faulty_cols = 0, int faulty_peer = 0) {
    const auto run_with = [&](const std::string& fault) {
      return testing::run<FaultyJob>({.config = {{"job", job},
                                                 {"fault", fault},
                                                 {"faulty.cols", std::to_string(faulty_cols)},
                                                 {"faulty.peer", std::to_string(faulty_peer)}}});
    };
    EXPECT_TRUE(run_with("none").succeeded());
    EXPECT_TRUE(std::filesystem::remove(directory() / "result.npy"));
    for (const auto& [fault, cause] : causes) {
      const testing::Result outcome = run_with(fault);
      EXPECT_TRUE(outcome.failed_with(cause)) << fault;
      EXPECT_EQ(outcome.status, 1);
      EXPECT_THAT(names_in(directory()), ElementsAre("data.npy", "sides.npy", "spoilt.npy")) << fault;
    }
  }
};

TEST_F(LinalgFault, InNeighbours) {
  expect_caught("knn", {{"lost rows", "is missing, though it is nearer"},
                        {"lost base", "does not name another row"},
                        {"itself", "does not name another row"},
                        {"searched twice", "is there twice"},
                        {"shifted ids", "and should be"},
                        {"false neighbour", "the key of row 77 is 0.001"}});
}

TEST_F(LinalgFault, InNeighboursThatAreTooManyToCheckThemAll) {
  generate(30'000);
  expect_caught("knn", {{"lost rows", "is missing, though it is nearer"}, {"shifted ids", "and should be"}});
}

TEST_F(LinalgFault, InClusters) {
  generate(6000);
  expect_caught("kmeans", {{"stale centres", "the clusters are wrong"},
                           {"wrong label", "the clusters are wrong"},
                           {"no such label", "a label names no centre"},
                           {"lost point", "they hold 5999 points"},
                           {"wrong sum", "column 2 of their points adds up to"},
                           {"moved sum", "the totals of cluster 1 are not those of its points"},
                           {"high inertia", "their inertia has risen"},
                           {"low inertia", "their inertia is"}});
}

TEST_F(LinalgFault, InProductsOfColumns) {
  const std::string cause = "the products of column 0 are wrong";
  for (const char* job : {"gram", "pca"})
    expect_caught(job, {{"single precision", cause}, {"zero", cause}, {"nan", cause}}, columns);
}

TEST_F(LinalgFault, InScores) {
  const std::string cause = "the scores of row 0 are wrong";
  expect_caught("pca", {{"single precision", cause}, {"zero", cause}, {"nan", cause}}, wanted);
}

TEST_F(LinalgFault, InRandomisedComponents) {
  expect_caught("randomised", {{"zero", "its scores have the variance"}}, wanted + 10, 1);
  expect_caught("randomised", {{"zero", "is not of length 1 and orthogonal"}}, columns);
}

TEST_F(LinalgFault, InLeastSquares) { expect_caught("lstsq", {{"one entry", "its residual is not orthogonal"}}); }

/// The recurrence goes on shrinking whatever happens to x, so only the true residual can tell.
TEST(ConjugateGradients, NoticesASolutionThatHasBeenSpoilt) {
  const auto outcome = testing::run({.peers = 2}, [](Peer& peer) {
    constexpr std::size_t size = 200;
    Context context(peer, nullptr);
    std::vector<io::SparseEntry> entries;
    for (std::size_t row = 0; row < size && peer.index() == 1; ++row)
      entries.insert(entries.end(), {{row, row, 2.5}, {row, (row + 1) % size, -1}, {(row + 1) % size, row, -1}});
    const SparseMatrix a(context, size, entries, "A");
    std::vector<double> b(a.rows().size());
    b[3] = 1;
    ConjugateGradients clean(context, a, b);
    clean.solve();

    ConjugateGradients spoilt(context, a, b);
    spoilt.step();
    Writer state;
    spoilt.save(state);
    std::vector<std::byte> bytes(state.bytes().begin(), state.bytes().end());
    bytes.at(400) ^= std::byte{0x3f};  // One byte of an entry of x, which comes first.
    bytes.at(399) ^= std::byte{0x3f};
    Reader reader(std::span<const std::byte>{bytes});
    spoilt.restore(reader);
    ASSERT_NE(spoilt.solution()[49], 0);
    spoilt.solve();
    EXPECT_EQ(spoilt.outcome().end, CgOutcome::End::converged);
    EXPECT_GT(spoilt.outcome().iterations, clean.outcome().iterations + 10);
    EXPECT_LE(spoilt.residual_of(spoilt.solution()), 1e-10);
  });
  EXPECT_TRUE(outcome.succeeded());
}

}  // namespace
}  // namespace bsp::linalg
