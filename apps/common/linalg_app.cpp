#include "linalg_app.hpp"

#include <bsp/io/location.hpp>
#include <bsp/linalg/summary.hpp>

namespace apps {
namespace {

using bsp::linalg::Verify;

/// These apps send no messages, so an algorithm can have their share of the budget as well as its own.
std::uint64_t allowance(std::uint64_t budget) { return budget / 2; }

std::string capitalised(std::string_view name) {
  return static_cast<char>(std::toupper(name.front())) + std::string(name.substr(1));
}

}  // namespace

void LinalgApp::add_common_options(bsp::Options& options, std::string usual_dtype) {
  dtype_ = std::move(usual_dtype);
  options.add("dtype", dtype_, "the element type of the results; auto follows the input")
      .choices({"f64", "f32", "auto"});
  options.add("plan", only_plan_, "print the method, its memory and a predicted time, without running");
}

void LinalgApp::add_verify_option(bsp::Options& options) {
  options.add("verify", verify_, "how to check the result").choices({"fast", "full", "off"});
}

void LinalgApp::add_device_options(bsp::Options& options) {
  uses_device_ = true;
  devices_.add_to(options);
}

bsp::MatrixSpec LinalgApp::add_input(bsp::Job& job, const bsp::MatrixInput& input, const std::filesystem::path& path) {
  bsp::io::Matrix& opened = inputs_[std::string(input.name())];
  if (!only_plan_) opened = job.add_input(input, path);
  const bsp::MatrixSpec spec = only_plan_ ? bsp::MatrixSpec(job.outline(path).shape, job.element_type(path))
                                          : bsp::MatrixSpec(opened.shape(), opened.element_type());
  if (spec.shape.rows == 0 || spec.shape.cols == 0) throw bsp::InputError(path, "holds no values");
  list_file(input.name(), spec, path);
  return spec;
}

void LinalgApp::list_file(std::string_view name, bsp::MatrixSpec spec, const std::filesystem::path& path) {
  files_ += bsp::linalg::describe_matrix(capitalised(name), spec, path);
  paths_.push_back(path);
}

const bsp::io::Matrix& LinalgApp::matrix(const bsp::MatrixInput& input) const {
  return inputs_.at(std::string(input.name()));
}

void LinalgApp::prefer_one_peer_if_wide(bsp::Job& job, bsp::Shape input) {
  constexpr std::size_t most_columns_for_many_peers = 1024;
  if (input.cols > most_columns_for_many_peers) job.set_default_peer_count(1);
}

bool LinalgApp::plan(bsp::Job& job, const Estimator& estimate, std::uint64_t input_bytes) {
  if (uses_device_) devices_.select(job);
  if (!only_plan_) {
    // On a cluster only the peers know their memory, so it is they who refuse what does not fit.
    estimate({job.peer_count(), job.threads(), std::uint64_t{1} << 60});
    job.finish_while_peers_exit();
    return true;
  }
  const bsp::linalg::Resources resources{job.peer_count(), job.threads(), allowance(job.memory())};
  fmt::print("{}{}", files_, describe_estimate(estimate(resources), input_bytes, resources, job.config()));
  job.end_early();
  return false;
}

void LinalgApp::warn_beyond_budget(const bsp::Job& job, const Estimator& estimate, std::string_view what) {
  const std::uint64_t bytes = estimate({job.peer_count(), job.threads(), allowance(job.memory())}).memory;
  if (bytes > job.memory())
    job.warn("{} must be held whole, so a peer will take about {} MiB, and not the {} MiB of --memory", what,
             bytes >> 20, job.memory() >> 20);
}

bsp::ElementType LinalgApp::result_type(bsp::ElementType first, bsp::ElementType second) const {
  return bsp::element_type_named(dtype_).value_or(promoted(first, second));
}

std::filesystem::path LinalgApp::add_output(bsp::Job& job, const bsp::MatrixOutput& output, bsp::MatrixSpec spec,
                                            const std::filesystem::path& path) {
  if (!may_replace_inputs() &&
      std::ranges::any_of(paths_, [&](const auto& input) { return bsp::io::is_same_file(input, path); }))
    throw bsp::InputError(path, "is an input, which the result would replace");
  std::filesystem::path place = job.add_output(output, spec, path);
  files_ += bsp::linalg::describe_matrix(capitalised(output.name()), spec, place);
  return place;
}

void LinalgApp::bsp(bsp::Peer& peer) {
  std::unique_ptr<bsp::kernels::Device> device = uses_device_ ? devices_.open(peer) : nullptr;
  if (device) devices_.compare_devices(peer, *device);
  bsp::linalg::Context context(peer, device.get());
  context.memory = allowance(peer.memory());
  if (verify_ != "fast") context.verify = verify_ == "full" ? Verify::full : Verify::off;
  try {
    compute(peer, context);
  } catch (const bsp::MisuseError& error) {
    // The runtime blames the app for a value that its output cannot hold. Here the type was the user's choice.
    if (!std::string_view(error.what()).ends_with("f32 cannot hold")) throw;
    throw bsp::InputError(fmt::format("{}; give --dtype f64", error.what()));
  }
  if (!device) return;
  bsp::kernels::DeviceChoice::count_statistics(peer, *device);
  bsp::kernels::keep_until_exit(std::move(device));
}

void LinalgApp::solve(bsp::Peer& peer, bsp::linalg::Solver& solver) {
  for ([[maybe_unused]] const int round : peer.rounds(bsp::linalg::Solver::most_steps, solver)) {
    if (!solver.step()) break;
  }
}

void LinalgApp::publish(bsp::Job& job, const std::string& details, const std::string& checked) {
  using bsp::linalg::labelled;
  job.publish();
  if (job.quiet()) return;
  const int peers = job.peer_count();
  fmt::print("{}{}{}{}", files_, details, verifies() ? labelled("Checked", checked) : "",
             labelled("Time", fmt::format("{:.3f} s on {} peer{}", stopwatch_.lap(), peers, peers == 1 ? "" : "s")));
}

bsp::Chart::Series LinalgApp::numbered(std::string name, const std::vector<double>& values, double first) {
  bsp::Chart::Series series{std::move(name), {}};
  series.points.reserve(values.size());
  for (const double value : values) series.points.emplace_back(first++, value);
  return series;
}

}  // namespace apps
