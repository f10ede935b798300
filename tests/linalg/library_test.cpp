// The algorithms as an app of one's own calls them: in a group, beside its own messages, into its own memory.
#include <bsp/core/convert.hpp>
#include <bsp/linalg.hpp>

#include "tests/support/jobs.hpp"

namespace bsp::linalg {
namespace {

using namespace support;

class KeptResult final : public BlockSink {
 public:
  KeptResult(std::size_t rows, std::size_t cols) : values_(rows, cols) {}

  void write(const ResultBlock& block) override {
    const auto [rows, cols] = block.place;
    convert(block.values(), values_.ref().part(rows.begin, cols.begin, rows.size(), cols.size()));
  }

  std::vector<double> whole(Group& group) const { return group.all_reduce(values_.values, Sum{}); }

 private:
  Dense values_;
};

constexpr Channel<int> notes{"notes"};

void use_every_algorithm(Context& context) {
  const io::Matrix x = io::read_matrix("x.csv");
  KeptResult product(4, 1);
  matmul(context, x, io::read_matrix("weights.csv"), product);
  EXPECT_THAT(product.whole(context.group), ElementsAre(3, 5, 23, 25));
  EXPECT_THROW(matmul(context, x, x, product), InputError);

  KeptResult ids(4, 1);
  knn(context, x, nullptr, {.k = 1}, ids);
  EXPECT_THAT(ids.whole(context.group), ElementsAre(1, 0, 3, 2));

  KeptResult labels(4, 1);
  KMeans clusters(context, x, spaced_rows(x, 2));
  while (clusters.step()) {
  }
  EXPECT_THAT(clusters.finish(&labels), ElementsAre(2, 2));
  EXPECT_THAT(clusters.centres().values, ElementsAre(0.5, 1, 10.5, 1));
  EXPECT_THAT(labels.whole(context.group), ElementsAre(0, 0, 1, 1));

  KeptResult gram(2, 2);
  Gram(context, x, GramKind::gram, gram).solve();
  EXPECT_THAT(gram.whole(context.group), ElementsAre(222, 22, 22, 4));

  Pca pca(context, x, {.components = 1});
  pca.solve();
  EXPECT_THAT(pca.result().components.values, ElementsAre(1, 0));
  EXPECT_DOUBLE_EQ(pca.result().variances.front(), 101.0 / 3);

  LeastSquares fit(context, x, io::read_matrix("b.csv"));
  fit.solve();
  EXPECT_THAT(fit.result().x.values, ::testing::Pointwise(::testing::DoubleNear(1e-13), {2, 3}));
}

TEST(Linalg, RunsInAGroupAndLeavesTheMessagesAlone) {
  write_file("x.csv", "0,1\n1,1\n10,1\n11,1\n");
  write_file("weights.csv", "2\n3\n");
  write_file("b.csv", "3\n5\n23\n25\n");
  const auto result = testing::run({.peers = 5}, [](Peer& peer) {
    peer.send(peer.index(), notes, 1);
    peer.sync();
    peer.send(peer.index(), notes, 2);
    const auto device = kernels::open(kernels::select("cpu"));
    Context context(peer, device.get());
    context.group = peer.world().split(peer.index() % 2);
    use_every_algorithm(context);
    EXPECT_THAT(peer.messages(notes).values(), ElementsAre(1));
    peer.sync();
    EXPECT_THAT(peer.messages(notes).values(), ElementsAre(2));
  });
  EXPECT_TRUE(result.succeeded());
}

}  // namespace
}  // namespace bsp::linalg
