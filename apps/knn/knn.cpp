// The exact nearest neighbours of rows.
#include <bsp/linalg/knn.hpp>
#include <bsp/linalg/summary.hpp>

#include "../common/linalg_app.hpp"

namespace {

namespace linalg = bsp::linalg;

constexpr bsp::MatrixInput base{"base"};
constexpr bsp::MatrixInput queries{"queries"};
constexpr bsp::MatrixOutput ids{"ids"};
constexpr bsp::MatrixOutput distances{"distances"};
constexpr bsp::Value<linalg::KnnReport> reports{"reports"};

class Knn : public apps::LinalgApp {
 public:
  void options(bsp::Options& options) override {
    options.describe("Finds the rows of a matrix that are nearest to each query, exactly as float64 would rank them.");
    options.add("input,i", base_, "the base, with a vector in each row").key("bsp.input.dir").required();
    options.add("queries,q", queries_, "the queries (default: each row of the base, among the other rows)");
    options.add("neighbours,k", k_, "how many to find for each query").at_least(1).required();
    options.add("metric", metric_, "what nearest means; with dot it is the largest inner product")
        .choices({"l2", "cosine", "dot"});
    options.add("output,o", ids_, "for the neighbours' row numbers, from 0 and nearest first");
    options.add("distances", distances_,
                "for their Euclidean distances, one minus their cosines, or their inner products");
    add_common_options(options);
    add_verify_option(options);
    add_device_options(options);
  }

  void prepare(bsp::Job& job) override {
    job.set_default_peer_count(1);  // Threads share their lists of neighbours, which peers cannot.
    const bsp::MatrixSpec rows = add_input(job, base, base_);
    const bsp::MatrixSpec asked = queries_.empty() ? rows : add_input(job, queries, queries_);
    if (asked.shape.cols == 1 && asked.shape.rows == rows.shape.cols && rows.shape.cols > 1)
      throw bsp::InputError(queries_, "is one column, but a query is a row; in NumPy, save query[None]");
    const auto estimate = [&](const linalg::Resources& resources) {
      return estimate_knn(rows.shape, queries_.empty() ? nullptr : &asked.shape, wanted(), resources);
    };
    if (!plan(job, estimate, bytes_of(rows))) return;
    const bsp::Shape shape{asked.shape.rows, *k_};
    add_output(job, ids, {shape, bsp::ElementType::i64}, ids_);
    if (!distances_.empty()) add_output(job, distances, {shape, result_type(rows.type, asked.type)}, distances_);
  }

  void compute(bsp::Peer& peer, linalg::Context& context) override {
    const bsp::io::Matrix asked = peer.matrix(queries_.empty() ? base : queries);
    linalg::OutputSink id_sink(peer, ids);
    linalg::OutputSink distance_sink(peer, distances);
    const linalg::KnnReport report = knn(context, peer.matrix(base), queries_.empty() ? nullptr : &asked, wanted(),
                                         id_sink, distances_.empty() ? nullptr : &distance_sink);
    peer.counter("search.pairs") += static_cast<std::int64_t>(report.statistics.pairs);
    peer.counter("search.computed") += static_cast<std::int64_t>(report.statistics.computed);
    peer.counter("search.checked") += static_cast<std::int64_t>(report.checked);
    peer.report(reports, report);
  }

  void finish(bsp::Job& job) override {
    const std::vector<linalg::KnnReport> peers = job.reports(reports).values();
    double answered = 0;
    for (const linalg::KnnReport& peer : peers) answered += static_cast<double>(peer.queries);
    std::vector<double> means(*k_);
    for (const linalg::KnnReport& peer : peers) {
      for (std::size_t place = 0; place < means.size(); ++place)
        means[place] += peer.mean_distances[place] * static_cast<double>(peer.queries) / answered;
    }
    job.add_chart({metric_ == "dot" ? "Mean inner product" : "Mean distance", "neighbour", {numbered("mean", means)}});
    const std::int64_t computed = job.counter("search.computed");
    const std::string search =
        fmt::format("{}: {} pairs{}", peers.front().engine, job.counter("search.pairs"),
                    computed == 0 ? "" : fmt::format(", of which {} were computed in float64", computed));
    publish(job, linalg::labelled("Search", search),
            fmt::format("the order of every list, and {} distances computed again", job.counter("search.checked")));
  }

 private:
  [[nodiscard]] linalg::KnnOptions wanted() const {
    if (metric_ == "l2") return {*k_, linalg::Metric::l2};
    return {*k_, metric_ == "dot" ? linalg::Metric::dot : linalg::Metric::cosine};
  }

  std::filesystem::path base_, queries_, ids_, distances_;
  std::optional<std::size_t> k_;
  std::string metric_ = "l2";
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<Knn>(argc, argv); }
