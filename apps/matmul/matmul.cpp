#include "matmul.hpp"

#include <algorithm>
#include <random>

#include <bsp/io/parallel.hpp>

#include "plan.hpp"

namespace matmul {
namespace {

using bsp::kernels::MatrixView;
using bsp::kernels::Tile;

enum class Verify : std::uint8_t { off, fast, full };

struct Checks {
  Verify mode = Verify::off;
  std::uint64_t seed = 0;
};

constexpr bsp::Value<Checks> checks{"checks"};
constexpr bsp::Value<PeerResult> results{"results"};

/// Above this size, checking every entry of the example takes too long to be the default.
constexpr std::size_t largest_fully_checked = 2048;

MatrixView<const double> view_of(const bsp::io::Matrix& matrix) {
  return {matrix.unchecked_values().data(), matrix.shape().rows, matrix.shape().cols};
}

/// One peer's share of the product.
class Share final : public bsp::kernels::TileSink {
 public:
  Share(bsp::Peer& peer, bsp::kernels::GemmOptions options)
      : peer_(peer),
        options_(options),
        a_(peer.matrix(input_a)),
        b_(peer.matrix(input_b)),
        rows_(peer.split(a_.shape().rows)),
        plan_(b_.shape().cols, peer.memory()),
        checks_(peer.shared(checks)),
        verifier_(view_of(a_), view_of(b_), options.precision, checks_.seed, peer.threads()) {}

  /// Every peer reads all of B, so each checks only a part of it.
  void check_inputs() {
    peer_.progress(0, rows_.size() * b_.shape().cols);
    const bsp::Range rows_of_b = peer_.split(b_.shape().rows);
    check_checksums(b_, rows_of_b);
    check_checksums(a_, rows_);
    result_.seconds.read += stopwatch_.lap();
    if (checks_.mode != Verify::fast) return;
    for (const bsp::Range panel : plan_.panels()) {
      std::vector<Projection>& bx = bx_[panel.begin];
      for (const auto& part : peer_.all_gather(bsp::Array(verifier_.project(rows_of_b, panel)))) {
        bx.insert(bx.end(), part.begin(), part.end());
      }
    }
    result_.seconds.verify += stopwatch_.lap();
  }

  PeerResult multiply(bsp::kernels::Device& device) {
    on_gpu_ = device.info().backend != bsp::kernels::Backend::cpu;
    stopwatch_.lap();
    device.multiply({view_of(a_), view_of(b_), plan_.tiles(rows_), options_}, *this);
    collect_findings();
    result_.seconds.verify += stopwatch_.lap();
    result_.backend = name_of(device.info().backend);
    result_.device = device.info().name;
    result_.device_id = device.info().id_text();
    result_.engine = device.engine(options_);
    if (options_.precision == bsp::kernels::Precision::f32) result_.engine += ", in f32";
    result_.statistics = device.statistics();
    result_.threads = peer_.threads();
    return result_;
  }

 private:
  void check_checksums(const bsp::io::Matrix& matrix, bsp::Range rows) const {
    bsp::io::parallel_for(peer_.threads(), rows, [&](bsp::Range part) { static_cast<void>(matrix.rows(part)); });
  }

  MatrixView<double> place(const Tile& tile) override {
    result_.seconds.compute += stopwatch_.lap();
    values_ = peer_.allocate<double>(tile.size());
    result_.seconds.write += stopwatch_.lap();
    return {values_.data(), tile.rows, tile.cols};
  }

  void done(const Tile& tile) override {
    result_.seconds.compute += stopwatch_.lap();
    const bsp::Array<double> values = values_.freeze();
    peer_.write(output_c, block_of(tile), values);
    result_.seconds.write += stopwatch_.lap();

    collect_findings();
    // Beside a GPU the cores are free to check this tile while the next is on its way.
    checking_ = std::async(on_gpu_ ? std::launch::async : std::launch::deferred, [this, tile, values] {
      const MatrixView<const double> c{values.data(), tile.rows, tile.cols};
      if (checks_.mode == Verify::fast) return verifier_.check_fast(tile, c, bx_.at(tile.col));
      return checks_.mode == Verify::full ? verifier_.check_full(tile, c) : Findings{};
    });
    if (!on_gpu_) collect_findings();
    result_.seconds.verify += stopwatch_.lap();
    peer_.progress(entries_done_ += tile.size(), rows_.size() * b_.shape().cols);
  }

  void collect_findings() {
    if (checking_.valid()) result_.findings += checking_.get();
  }

  Stopwatch stopwatch_;
  bsp::Peer& peer_;
  bsp::kernels::GemmOptions options_;
  bsp::io::Matrix a_;
  bsp::io::Matrix b_;
  bsp::Range rows_;
  Plan plan_;
  Checks checks_;
  Verifier verifier_;
  /// B x for each panel, by its first column.
  std::map<std::size_t, std::vector<Projection>> bx_;
  bsp::Buffer<double> values_;
  std::size_t entries_done_ = 0;
  bool on_gpu_ = false;
  PeerResult result_;
  std::future<Findings> checking_;
};

}  // namespace

void Matmul::options(bsp::Options& options) {
  options.describe(
      "Multiplies two matrix files, C = A B. With no files it generates A and B, as Hama's GPU example does.");
  inputs_.add_options(options);
  options.add("output,o", output_,
              "where C goes; its extension names the format (default: C.rows in the job's folder)");
  options
      .add("verify", verify_,
           fmt::format("how to check C (default: full for the example up to size {}, or else fast)",
                       largest_fully_checked))
      .choices({"fast", "full", "off"});
  devices_.add_to(options);
  options.add("precision", precision_, "of the arithmetic; files hold doubles either way").choices({"f64", "f32"});
  options.add("kernel", kernel_, "on a CUDA card (default: cublas, or tiled if a size below is set)")
      .choices({"cublas", "tiled"});
  options.add("grid-size", grid_size_, "thread blocks for the tiled kernel").key("matrixmultiplication.bsp.gridSize");
  options.add("block-size", block_size_, "threads in each, up to 1024").key("matrixmultiplication.bsp.blockSize");
}

bsp::kernels::GemmOptions Matmul::gemm_options() const {
  using bsp::kernels::Kernel;
  using bsp::kernels::Precision;
  bsp::kernels::GemmOptions options{precision_ == "f32" ? Precision::f32 : Precision::f64, {}, grid_size_, block_size_};
  if (!kernel_.empty()) options.kernel = kernel_ == "tiled" ? Kernel::tiled : Kernel::cublas;
  return options;
}

void Matmul::prepare(bsp::Job& job) {
  if (job.config().get<bool>("matrixmultiplication.bsp.gpu.debug", false)) job.config().set("bsp.debug", "true");
  gemm_options().check();

  stopwatch_.lap();
  const bsp::Shape shape = inputs_.open(job);
  master_seconds_.read = stopwatch_.lap();
  job.set_default_peer_count(1);
  const bsp::kernels::Backend backend = devices_.select(job).backend;
  if (backend != bsp::kernels::Backend::cuda && kernel_ == "cublas")
    job.warn("--kernel cublas has no effect on the {} back end", name_of(backend));
  if (backend == bsp::kernels::Backend::cpu && gemm_options().tiled())
    job.warn("the tiled kernel and its sizes have no effect on the cpu back end");
  output_ = job.add_output(output_c, shape, output_);
  inputs_.generate(job);
  stopwatch_.lap();

  if (verify_.empty()) {
    const bool small = std::max({shape.rows, shape.cols, inputs_.a.matrix.shape().cols}) <= largest_fully_checked;
    verify_ = inputs_.is_example() && small ? "full" : "fast";
  }
  const std::map<std::string, Verify> modes{{"off", Verify::off}, {"fast", Verify::fast}, {"full", Verify::full}};
  job.share(checks, {modes.at(verify_), std::random_device{}()});
}

void Matmul::bsp(bsp::Peer& peer) {
  auto device = open_device(peer);
  Share share(peer, gemm_options());
  share.check_inputs();
  peer.report(results, share.multiply(*device.get()));
}

void Matmul::finish(bsp::Job& job) {
  const std::vector<PeerResult> peers = job.reports(results).values();
  Findings findings;
  for (const PeerResult& peer : peers) findings += peer.findings;
  const bsp::io::Matrix c = job.read(output_c);
  if (job.debug()) {
    fmt::print("{}{}{}", print_if_small("A", inputs_.a.matrix), print_if_small("B", inputs_.b.matrix),
               print_if_small("C", c));
  }
  if (!findings.passed()) {
    fmt::print("Verify FAILED!\n");
    throw std::runtime_error(fmt::format("C is wrong, so {} was not written: {}", output_.string(),
                                         (findings.entries.wrong != 0 ? findings.entries : findings.rows).first_error));
  }

  const double peers_seconds = stopwatch_.lap();
  job.publish();
  master_seconds_.write = stopwatch_.lap();
  if (!job.quiet()) {
    const bsp::Shape a = inputs_.a.matrix.shape();
    const double operations = 2 * static_cast<double>(a.rows * a.cols) * static_cast<double>(c.shape().cols);
    fmt::print("{}{}{}{}{}{}", describe_matrix("A", a, inputs_.a.path),
               describe_matrix("B", inputs_.b.matrix.shape(), inputs_.b.path), describe_matrix("C", c.shape(), output_),
               describe_peers(peers),
               describe_speed(peers, master_seconds_, master_seconds_.read + peers_seconds + master_seconds_.write,
                              operations),
               describe_checks(findings));
  }
  const std::string unchecked = describe_unchecked(findings);
  if (!unchecked.empty()) job.warn("{}", unchecked);
  if (verify_ != "off" && (unchecked.empty() || findings.rows.checked + findings.entries.checked != 0)) {
    fmt::print("Verify PASSED!\n");
  }
}

}  // namespace matmul
