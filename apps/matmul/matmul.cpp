#include "matmul.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <thread>

#include <bsp/linalg/summary.hpp>

namespace matmul {

namespace {

using bsp::ElementType;
using bsp::kernels::Precision;
using bsp::linalg::Algorithm;
using bsp::linalg::describe_matrix;
using bsp::linalg::Verify;

/// Checkpoints store these bytes, so the layout is fixed.
struct Checks {
  Verify mode = Verify::off;
  std::uint64_t seed = 0;
};

constexpr bsp::Value<Checks> checks{"checks"};
constexpr bsp::Value<PeerResult> results{"results"};

}  // namespace

void Matmul::options(bsp::Options& options) {
  options.describe(
      "Multiplies two matrix files, C = A B. With no files it generates A and B, as Hama's GPU example does.");
  inputs_.add_options(options);
  options.add("output,o", output_,
              "where C goes; its extension names the format (default: C.rows in the job's folder)");
  options.add("dtype", dtype_, "the element type of C; auto follows those of A and B (default: f64)")
      .choices({"f64", "f32", "auto"});
  options.add("like-numpy", inputs_.like_numpy, "follow NumPy: integers give exact integers, and vectors give vectors");
  options.add("verify", verify_, "how to check C").choices({"fast", "full", "off"});
  options.add("output-parts", output_parts_, "make C a directory, in which each peer writes its own part");
  options.add("plan", only_plan_, "print how the work would be shared, and a predicted time, without running");
  devices_.add_to(options);
  options.add("algorithm", algorithm_, "strassen is faster on large matrices, but its error is bounded only in norm")
      .choices({"classic", "strassen"});
  options.add("precision", precision_, "of the arithmetic; the last two need cuBLAS (default: that of --dtype)")
      .choices({"f64", "f32", "tf32", "f64-emulated"});
  options.add("kernel", kernel_, "on a CUDA card (default: cublas, or tiled if a size below is set)")
      .choices({"cublas", "tiled"});
  options.add("grid-size", grid_size_, "thread blocks for the tiled kernel").key("matrixmultiplication.bsp.gridSize");
  options.add("block-size", block_size_, "threads in each, up to 1024").key("matrixmultiplication.bsp.blockSize");
}

Method Matmul::method(ElementType promoted) const {
  using bsp::kernels::Kernel;
  const std::map<std::string, Precision> precisions{{"f64", Precision::f64},
                                                    {"f32", Precision::f32},
                                                    {"tf32", Precision::tf32},
                                                    {"f64-emulated", Precision::f64_emulated}};
  const bool follows_inputs = dtype_ == "auto" || (dtype_.empty() && inputs_.like_numpy);
  const ElementType type = follows_inputs ? promoted : bsp::element_type_named(dtype_).value_or(ElementType::f64);
  Method method{
      {precisions.at(precision_.empty() ? std::string(name_of(type)) : precision_), {}, grid_size_, block_size_},
      algorithm_ == "strassen" ? Algorithm::strassen : Algorithm::classic,
      type};
  if (!kernel_.empty()) method.options.kernel = kernel_ == "tiled" ? Kernel::tiled : Kernel::cublas;
  return method;
}

ElementType Matmul::stored_type() const {
  const ElementType a = inputs_.a.matrix.element_type();
  const ElementType b = inputs_.b.matrix.element_type();
  const bool keeps_integers =
      inputs_.like_numpy && (dtype_.empty() || dtype_ == "auto") && is_integer(a) && is_integer(b);
  return keeps_integers ? promoted_integers(a, b) : method(promoted(a, b)).output_type;
}

Verify Matmul::verify_mode() const {
  if (verify_ == "off") return Verify::off;
  return verify_ == "fast" ? Verify::fast : Verify::full;
}

void Matmul::prepare(bsp::Job& job) {
  if (job.config().get<bool>("matrixmultiplication.bsp.gpu.debug", false)) job.config().set("bsp.debug", "true");
  method(ElementType::f64).options.check();
  job.set_default_peer_count(1);
  if (only_plan_) return print_plan(job);

  stopwatch_.lap();
  const bsp::Shape shape = inputs_.open(job);
  master_seconds_.read = stopwatch_.lap();
  const ElementType a_type = inputs_.a.matrix.element_type();
  const ElementType b_type = inputs_.b.matrix.element_type();
  const Method chosen = method(promoted(a_type, b_type));
  check_backend(job, chosen, devices_.select(job));
  master_seconds_.start = stopwatch_.lap();
  bsp::MatrixSpec c(shape, stored_type());
  if (is_integer(c.type) && (chosen.options.precision != Precision::f64 || chosen.algorithm != Algorithm::classic))
    throw bsp::InputError("an exact product of integers needs the classic algorithm in f64; or give --dtype f64");
  const int vectors = int{inputs_.a.is_vector} + int{inputs_.b.is_vector};
  c.one_dimensional = vectors != 0;
  if (inputs_.like_numpy) job.add_figure("dimensions", 2 - vectors);
  output_ = job.add_output(output_c, c, output_, output_parts_ ? bsp::Written::in_parts : bsp::Written::whole);
  if (dtype_.empty() && !inputs_.like_numpy && a_type == ElementType::f32 && b_type == ElementType::f32)
    job.log("bsp: note: both inputs are float32; --dtype f32 writes C as float32, and is faster");
  inputs_.generate(job, chosen.output_type);
  stopwatch_.lap();
  job.share(checks, {verify_mode(), std::random_device{}()});
  job.finish_while_peers_exit();
}

void Matmul::check_backend(bsp::Job& job, const Method& method, const bsp::kernels::Selection& selection) const {
  using bsp::kernels::Backend;
  const Backend backend = selection.backend;
  if (method.algorithm == Algorithm::strassen && backend != Backend::cpu)
    throw bsp::InputError("--algorithm strassen needs --backend cpu");
  // On a cluster, "auto" is for each peer to settle.
  if (selection.devices.empty() && backend == Backend::cpu && job.config().get("bsp.backend.chosen", "") == "auto")
    return;
  method.options.check(backend);
  if (backend != Backend::cuda && kernel_ == "cublas")
    job.warn("--kernel cublas has no effect on the {} back end", name_of(backend));
  if (backend == Backend::cpu && method.options.tiled())
    job.warn("the tiled kernel and its sizes have no effect on the cpu back end");
}

void Matmul::print_plan(bsp::Job& job) {
  const Outline inputs = inputs_.outline(job);
  devices_.select(job);
  bsp::linalg::ProductOutline outline{{inputs.a_shape, inputs.a_type},
                                      {inputs.b_shape, inputs.b_type},
                                      method(promoted(inputs.a_type, inputs.b_type)),
                                      verify_mode(),
                                      inputs.decoded_bytes,
                                      output_parts_};
  // The hosts are not known before a job starts. Peers that cannot be meant for this one are given a host each.
  const bool is_cluster = job.config().get("bsp.launcher") != "local" ||
                          std::cmp_greater(job.peer_count(), std::thread::hardware_concurrency());
  outline.hosts = job.config().get<int>("bsp.test.hosts", is_cluster ? job.peer_count() : 1);
  const bsp::MatrixSpec c({inputs.a_shape.rows, inputs.b_shape.cols}, outline.method.output_type);
  outline.members_write = !output_parts_ && (is_cluster || job.config().get("bsp.output.writer") == "peers") &&
                          job.would_peers_write(output_, c);
  outline.output_has_checksums = output_.empty() || output_.extension() == ".rows";
  fmt::print("{}", forecast(outline, {job.peer_count(), job.threads(), job.memory()}, job.config()));
  job.end_early();
}

void Matmul::bsp(bsp::Peer& peer) {
  auto opening = open_device(peer);
  const bsp::io::Matrix a = peer.matrix(input_a);
  const bsp::io::Matrix b = peer.matrix(input_b);
  bsp::linalg::Context context(peer, nullptr);
  context.memory = peer.memory() / 2;  // No messages are sent, so their share is free too.
  context.verify = peer.shared(checks).mode;
  bsp::linalg::Product product(context, a, b, method(promoted(a.element_type(), b.element_type())),
                               peer.shared(checks).seed);
  std::unique_ptr<bsp::kernels::Device> device = opening.get();
  devices_.compare_devices(peer, *device);
  context.device = device.get();
  bsp::linalg::OutputSink c(peer, output_c);
  bsp::linalg::ProductReport report;
  try {
    report = product.multiply(c, [this](const auto& partial, const auto& sum) { add_partial(partial, sum); });
  } catch (const bsp::MisuseError& error) {
    // The runtime blames the app for a value that its output cannot hold. Here the type came from the user's inputs.
    if (!inputs_.like_numpy || !std::string_view(error.what()).ends_with("cannot hold")) throw;
    throw bsp::InputError(fmt::format("{}; give --dtype f64", error.what()));
  }
  peer.counter("matmul.tiles") += static_cast<std::int64_t>(report.tiles);
  bsp::kernels::DeviceChoice::count_statistics(peer, *device);
  const bsp::kernels::DeviceInfo& info = device->info();
  peer.report(results, {std::string(name_of(info.backend)), info.name, info.id_text(), peer.threads(),
                        device->statistics(), report});
  bsp::kernels::keep_until_exit(std::move(device));
}

Findings Matmul::collect_findings(const bsp::Job& job, const Method& method,
                                  const std::vector<PeerResult>& peers) const {
  std::vector<bsp::linalg::ProductReport> reports(peers.size());
  std::ranges::transform(peers, reports.begin(), &PeerResult::product);
  Findings findings;
  if (std::ranges::any_of(reports, [](const auto& report) { return !report.inherited.empty(); })) {
    findings = check_inherited(inputs_.a.matrix, inputs_.b.matrix, job.read(output_c), method, reports, verify_mode(),
                               job.threads() * job.peer_count());
  }
  for (const auto& report : reports) findings += report.findings;
  return findings;
}

void Matmul::finish(bsp::Job& job) {
  const std::vector<PeerResult> peers = job.reports(results).values();
  const Method chosen = method(promoted(inputs_.a.matrix.element_type(), inputs_.b.matrix.element_type()));
  const Findings findings = collect_findings(job, chosen, peers);
  const bsp::Shape c{inputs_.a.matrix.shape().rows, inputs_.b.matrix.shape().cols};
  if (job.debugging()) {
    fmt::print("{}{}{}", print_if_small("A", inputs_.a.matrix), print_if_small("B", inputs_.b.matrix),
               is_small(c) ? print_if_small("C", job.read(output_c)) : "");
  }
  if (!findings.first_error().empty()) {
    fmt::print("Verify FAILED!\n");
    throw std::runtime_error(
        fmt::format("C is wrong, so {} was not written: {}", output_.string(), findings.first_error()));
  }
  const std::string rounding = describe_rounding(peers, chosen);
  if (!rounding.empty() && is_integer(stored_type()))
    throw bsp::InputError(fmt::format("{}; give --dtype f64 to accept that", rounding));

  const double peers_seconds = stopwatch_.lap();
  job.publish();
  master_seconds_.write = stopwatch_.lap();
  if (!job.quiet()) {
    const bsp::Shape a = inputs_.a.matrix.shape();
    const double operations = 2 * static_cast<double>(a.rows * a.cols) * static_cast<double>(c.cols);
    fmt::print("{}{}{}{}{}{}", describe_matrix("A", {a, inputs_.a.matrix.element_type()}, inputs_.a.path),
               describe_matrix("B", {inputs_.b.matrix.shape(), inputs_.b.matrix.element_type()}, inputs_.b.path),
               describe_matrix("C", {c, stored_type()}, output_), describe_peers(peers),
               describe_speed(peers, master_seconds_,
                              master_seconds_.start + master_seconds_.read + peers_seconds + master_seconds_.write,
                              operations),
               describe_checks(findings, chosen));
  }
  if (!rounding.empty()) job.warn("{}", rounding);
  const std::string unchecked = describe_unchecked(findings);
  if (!unchecked.empty()) job.warn("{}", unchecked);
  if (verify_ != "off" && (unchecked.empty() || findings.rows.checked + findings.entries.checked != 0)) {
    fmt::print("Verify PASSED!\n");
  }
}

}  // namespace matmul
