// A device that makes chosen mistakes in its products and its searches.
#pragma once

#include <cmath>

#include <bsp/kernels/search.hpp>

namespace faults {

using namespace bsp::kernels;

class FaultySearcher final : public Searcher {
 public:
  FaultySearcher(std::unique_ptr<Searcher> real, std::string fault)
      : real_(std::move(real)), fault_(std::move(fault)) {}

  [[nodiscard]] std::string engine() const override { return real_->engine(); }
  [[nodiscard]] bool pairs_mutually() const override { return false; }
  [[nodiscard]] SearchStatistics statistics() const override { return real_->statistics(); }

  void search(const NumberedRows& queries, const NumberedRows& base, Pairing pairing, NeighbourLists& lists) override {
    NumberedRows seen = base;
    if (fault_ == "lost rows") seen.values.rows -= seen.values.rows / 4;
    if (fault_ == "lost base") seen.values.rows = 0;
    if (fault_ == "shifted ids") seen = {base.values.part(1, 0, base.values.rows - 1, base.values.cols), base.first};
    real_->search(queries, seen, fault_ == "itself" ? Pairing::all : pairing, lists);
    if (fault_ == "searched twice") real_->search(queries, seen, pairing, lists);
    if (fault_ == "false neighbour") lists.offer(queries.first, {1e-3, 77});
  }

  /// The faults begin in the second pass, so that one good pass has gone before.
  void assign(const NumberedRows& points, const Dense& centres, std::span<std::int32_t> labels,
              ClusterTotals& totals) override {
    if (passes_++ == 0) {
      first_centres_ = centres;
      return real_->assign(points, centres, labels, totals);
    }
    real_->assign(points, fault_ == "stale centres" ? first_centres_ : centres, labels, totals);
    if (fault_ == "wrong label") labels[5] = (labels[5] + 1) % static_cast<std::int32_t>(centres.rows);
    if (fault_ == "no such label") labels[5] = -1;
    if (fault_ == "lost point") --totals.members[0];
    if (fault_ == "wrong sum" || fault_ == "moved sum") totals.sums(1, 2) += 0.01;
    if (fault_ == "moved sum") totals.sums(2, 2) -= 0.01;
    if (fault_ == "high inertia") totals.inertia *= passes_;
    if (fault_ == "low inertia") totals.inertia *= 1 - 1e-8;
  }

 private:
  std::unique_ptr<Searcher> real_;
  std::string fault_;
  int passes_ = 0;
  Dense first_centres_;
};

/// It spoils one entry of each product whose result has `faulty_cols` columns.
class FaultyDevice final : public Device {
 public:
  FaultyDevice(std::string fault, std::size_t faulty_cols) : fault_(std::move(fault)), faulty_cols_(faulty_cols) {}

  [[nodiscard]] const DeviceInfo& info() const override { return real_->info(); }
  [[nodiscard]] std::string engine(const GemmOptions& options) const override { return real_->engine(options); }
  [[nodiscard]] Statistics statistics() const override { return real_->statistics(); }
  [[nodiscard]] std::unique_ptr<Searcher> searcher(const SearchOptions& options) override {
    return std::make_unique<FaultySearcher>(real_->searcher(options), fault_);
  }

 private:
  void multiply_tiles(const Product& product, TileSink& sink) override {
    for (const Tile& tile : product.tiles) {
      const MatrixView<double> c = sink.place(tile);
      real_->gemm(product.a.part({tile.row, 0, tile.rows, product.a.cols}),
                  product.b.part({0, tile.col, product.a.cols, tile.cols}), c);
      if (double& entry = c.row(0)[c.cols - 1]; c.cols == faulty_cols_) {
        if (fault_ == "single precision") entry = static_cast<float>(entry);
        if (fault_ == "zero") entry = 0;
        if (fault_ == "nan") entry = NAN;
      }
      sink.done(tile);
    }
  }

  std::unique_ptr<Device> real_ = open(select("cpu"));
  std::string fault_;
  std::size_t faulty_cols_;
};

}  // namespace faults
