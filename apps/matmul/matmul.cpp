#include "matmul.hpp"

#include <algorithm>
#include <random>

#include "forecast.hpp"
#include "share.hpp"

namespace matmul {

namespace {

constexpr bsp::Value<Checks> checks{"checks"};
constexpr bsp::Value<PeerResult> results{"results"};

/// Above this size, checking every entry of the example takes too long to be the default.
constexpr std::size_t largest_fully_checked = 2048;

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
  options.add("output-parts", output_parts_, "make C a directory, in which each peer writes its own part");
  options.add("plan", only_plan_, "print how the work would be shared, and a predicted time, without running");
  devices_.add_to(options);
  options.add("algorithm", algorithm_, "strassen is faster on large matrices, but its error is bounded only in norm")
      .choices({"classic", "strassen"});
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
  job.set_default_peer_count(1);
  if (only_plan_) return print_plan(job);

  stopwatch_.lap();
  const bsp::Shape shape = inputs_.open(job);
  master_seconds_.read = stopwatch_.lap();
  const bsp::kernels::Backend backend = devices_.select(job).backend;
  if (algorithm() == Algorithm::strassen && (backend != bsp::kernels::Backend::cpu || precision_ != "f64")) {
    throw bsp::InputError("--algorithm strassen needs --backend cpu and --precision f64");
  }
  if (backend != bsp::kernels::Backend::cuda && kernel_ == "cublas")
    job.warn("--kernel cublas has no effect on the {} back end", name_of(backend));
  if (backend == bsp::kernels::Backend::cpu && gemm_options().tiled())
    job.warn("the tiled kernel and its sizes have no effect on the cpu back end");
  output_ = job.add_output(output_c, shape, output_, output_parts_ ? bsp::Written::in_parts : bsp::Written::whole);
  inputs_.generate(job);
  stopwatch_.lap();

  if (verify_.empty()) {
    const bool small = std::max({shape.rows, shape.cols, inputs_.a.matrix.shape().cols}) <= largest_fully_checked;
    verify_ = inputs_.is_example() && small ? "full" : "fast";
  }
  const std::map<std::string, Verify> modes{{"off", Verify::off}, {"fast", Verify::fast}, {"full", Verify::full}};
  job.share(checks, {modes.at(verify_), std::random_device{}()});
}

void Matmul::print_plan(bsp::Job& job) {
  const auto [sizes, decoded_bytes] = inputs_.outline(job);
  devices_.select(job);
  const Circumstances given{
      job.threads(), job.memory(), decoded_bytes, output_parts_, verify_.empty() || verify_ == "fast", algorithm()};
  fmt::print("{}", forecast(Plan(sizes, job.peer_count()), given, job.config()));
  job.end_early();
}

void Matmul::bsp(bsp::Peer& peer) {
  auto device = open_device(peer);
  Share share(peer, gemm_options(), algorithm(), peer.shared(checks));
  share.check_inputs();
  peer.report(results, share.multiply(*device.get()));
}

/// The peers that checked these blocks died with their findings.
Findings Matmul::check_inherited(const bsp::Job& job, const std::vector<PeerResult>& peers) const {
  Findings findings;
  if (verify_ == "off" || std::ranges::all_of(peers, [](const PeerResult& peer) { return peer.inherited.empty(); }))
    return findings;
  const auto c = view_of(job.read(output_c));
  Verifier verifier(view_of(inputs_.a.matrix), view_of(inputs_.b.matrix), {}, gemm_options(), std::random_device{}(),
                    job.threads() * job.peer_count());
  if (const int depth = std::ranges::max(peers, {}, &PeerResult::strassen_depth).strassen_depth)
    verifier.allow_for_strassen(depth);
  std::map<std::size_t, std::vector<Projection>> bx;
  for (const PeerResult& peer : peers) {
    for (const auto [rows, cols] : peer.inherited) {
      const bsp::kernels::Tile tile{rows.begin, cols.begin, rows.size(), cols.size()};
      if (verify_ == "fast" && !bx.contains(tile.col))
        bx[tile.col] = verifier.project({0, inputs_.b.matrix.shape().rows}, cols);
      findings += verify_ == "fast" ? verifier.check_fast(tile, c.part(tile), bx[tile.col])
                                    : verifier.check_full(tile, c.part(tile));
    }
  }
  return findings;
}

void Matmul::finish(bsp::Job& job) {
  const std::vector<PeerResult> peers = job.reports(results).values();
  Findings findings = check_inherited(job, peers);
  for (const PeerResult& peer : peers) findings += peer.findings;
  const bsp::Shape c{inputs_.a.matrix.shape().rows, inputs_.b.matrix.shape().cols};
  if (job.debugging()) {
    fmt::print("{}{}{}", print_if_small("A", inputs_.a.matrix), print_if_small("B", inputs_.b.matrix),
               is_small(c) ? print_if_small("C", job.read(output_c)) : "");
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
    const double operations = 2 * static_cast<double>(a.rows * a.cols) * static_cast<double>(c.cols);
    fmt::print("{}{}{}{}{}{}", describe_matrix("A", a, inputs_.a.path),
               describe_matrix("B", inputs_.b.matrix.shape(), inputs_.b.path), describe_matrix("C", c, output_),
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
