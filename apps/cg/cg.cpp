// Conjugate gradients for a Poisson problem on the unit square. It shows an app's own GPU kernels beside a CPU path,
// vectors that stay on the device and go into checkpoints, a halo exchange and all_reduce.
#include <cmath>
#include <numeric>

#include <bsp/bsp.hpp>
#include <bsp/kernels/device_choice.hpp>

#include "stencil.hpp"

namespace cg {
namespace {

using bsp::kernels::Backend;
using bsp::kernels::DeviceBuffer;

struct Outcome {
  int iterations = 0;
  /// The residual that the recurrence carries. It goes on shrinking after rounding has stopped the true one.
  double residual = 0;
  double true_residual = 0;
  double error = 0;
};

constexpr bsp::Channel<bsp::Array<double>> halos{"halos"};
constexpr bsp::MatrixOutput solution{"solution"};
constexpr bsp::Value<Outcome> outcome{"outcome"};

// The five-point stencil is exact for cubics, so this solves the discrete problem too, and any error is the solver's.
double known_solution(double x, double y) { return x * (1 - x * x) * y * (1 - y); }
double source(double x, double y) { return 6 * x * y * (1 - y) + 2 * x * (1 - x * x); }

/// One peer's rows of the grid, on its device.
class Solver {
 public:
  Solver(bsp::Peer& peer, bsp::kernels::Device& device, std::size_t size)
      : peer_(peer), device_(device), size_(size), rows_(peer.split(size)), points_(rows_.size() * size) {
    const std::vector<double> right_side = sample_right_side();
    x_.write(0, std::vector<double>(x_.size()));
    p_.write(0, std::vector<double>(p_.size()));
    p_.write(size, right_side);
    r_.write(0, right_side);
    norm_ = first_norm_ =
        peer.all_reduce(std::inner_product(right_side.begin(), right_side.end(), right_side.begin(), 0.0), bsp::Sum{});
  }

  /// Returns the iterations that it took.
  int solve(double tolerance, int limit) {
    for (const int round : peer_.rounds(limit, x_, r_, p_, norm_)) {
      if (!(residual() > tolerance)) return round;
      exchange_halos();
      const double alpha = norm_ / total(Apply{});
      const double previous = std::exchange(norm_, total(Advance{alpha}));
      sweep(Turn{norm_ / previous});
    }
    return limit;
  }

  [[nodiscard]] double residual() const { return std::sqrt(norm_ / first_norm_); }
  [[nodiscard]] bsp::Block block() const { return {rows_, {0, size_}}; }
  [[nodiscard]] std::vector<double> values() const { return x_.read(0, points_); }

  /// Returns |b - A x| / |b|, computed from the solution. It overwrites the direction, so call it after solve().
  double true_residual() {
    p_.write(size_, values());
    exchange_halos();
    sweep(Apply{});
    const std::vector<double> product = q_.read(0, points_);
    const std::vector<double> right_side = sample_right_side();
    double norm = 0;
    for (std::size_t at = 0; at < points_; ++at) norm += std::pow(right_side[at] - product[at], 2);
    return std::sqrt(peer_.all_reduce(norm, bsp::Sum{}) / first_norm_);
  }

  /// The largest difference from the known solution, over all peers.
  double error() {
    const std::vector<double> found = values();
    const std::vector<double> known = sample(known_solution);
    double largest = 0;
    for (std::size_t at = 0; at < points_; ++at) largest = std::max(largest, std::abs(found[at] - known[at]));
    return peer_.all_reduce(largest, bsp::Max{});
  }

 private:
  [[nodiscard]] std::vector<double> sample(auto function) const {
    const auto place = [&](std::size_t index) {
      return static_cast<double>(index + 1) / static_cast<double>(size_ + 1);
    };
    std::vector<double> values(points_);
    for (std::size_t at = 0; at < points_; ++at)
      values[at] = function(place(at % size_), place(rows_.begin + at / size_));
    return values;
  }

  [[nodiscard]] std::vector<double> sample_right_side() const {
    const double h = 1 / static_cast<double>(size_ + 1);
    return sample([&](double x, double y) { return h * h * source(x, y); });
  }

  /// Only the last peers can be without rows, so the neighbours are always the peers before and after.
  void exchange_halos() {
    if (!rows_.empty() && rows_.begin > 0) peer_.send(peer_.index() - 1, halos, p_.read(size_, size_));
    if (!rows_.empty() && rows_.end < size_) peer_.send(peer_.index() + 1, halos, p_.read(points_, size_));
    peer_.sync();
    for (const auto& [from, row] : peer_.messages(halos)) p_.write(from < peer_.index() ? 0 : size_ + points_, row);
  }

  /// Leaves this peer's sum in `sums_`, in one or more parts.
  template <class Step>
  void sweep(Step step) {
    const Strip strip{static_cast<std::int64_t>(points_),
                      static_cast<std::int64_t>(size_),
                      x_.data(),
                      r_.data(),
                      p_.data() + size_,
                      q_.data()};
#ifdef CG_HAS_CUDA
    if (on_gpu()) return launch_sweep(strip, step, sums_.data(), device_.stream());
#endif
    double sum = 0;
    for (std::int64_t at = 0; at < strip.points; ++at) sum += step(strip, at);
    *sums_.data() = sum;
  }

  template <class Step>
  double total(Step step) {
    sweep(step);
    const std::vector<double> sums = sums_.read(0, sums_.size());
    return peer_.all_reduce(std::accumulate(sums.begin(), sums.end(), 0.0), bsp::Sum{});
  }

  [[nodiscard]] bool on_gpu() const { return device_.info().backend == Backend::cuda; }

  bsp::Peer& peer_;
  bsp::kernels::Device& device_;
  std::size_t size_;
  bsp::Range rows_;
  std::size_t points_;
  DeviceBuffer<double> x_{device_, points_};
  DeviceBuffer<double> r_{device_, points_};
  DeviceBuffer<double> p_{device_, points_ + 2 * size_};
  DeviceBuffer<double> q_{device_, points_};
  DeviceBuffer<double> sums_{device_, on_gpu() ? std::size_t{partial_sums} : 1};
  /// r . r, now and at the start.
  double norm_ = 0;
  double first_norm_ = 0;
};

class ConjugateGradients : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe(
        "Solves a Poisson problem on the unit square by conjugate gradients, and compares with its known solution.");
    options.add("size", size_, "inner grid points along each side").at_least(1);
    options.add("tolerance", tolerance_, "stop once the residual has shrunk by this factor").at_least(0);
    options.add("iterations", iterations_, "fail if it takes more").at_least(1);
    options.add("output,o", output_, "for the solution, as a matrix");
    devices_.add_to(options);
  }

  void prepare(bsp::Job& job) override {
    if (devices_.select(job).backend == Backend::openmp) throw bsp::InputError("cg has kernels for cpu and cuda only");
    output_ = job.add_output(solution, {size_, size_}, output_);
  }

  void bsp(bsp::Peer& peer) override {
    const auto device = devices_.open(peer);
    devices_.compare_devices(peer, *device);
    Solver solver(peer, *device, size_);
    const int iterations = solver.solve(tolerance_, iterations_);
    peer.write(solution, solver.block(), solver.values());
    peer.report(outcome, {iterations, solver.residual(), solver.true_residual(), solver.error()});
  }

  void finish(bsp::Job& job) override {
    const Outcome result = job.reports(outcome).values().front();
    if (!(result.residual <= tolerance_)) {
      throw std::runtime_error(
          fmt::format("the residual is still {:.2e} after {} iterations", result.residual, result.iterations));
    }
    if (result.true_residual > tolerance_)
      job.warn("rounding keeps the residual at {:.2e}, so a tolerance of {} cannot be reached", result.true_residual,
               tolerance_);
    job.publish();
    fmt::print("Converged after {} iterations, with residual {:.2e} and largest error {:.2e}\n", result.iterations,
               result.true_residual, result.error);
    job.log("The solution is in {}", output_.string());
  }

 private:
  std::size_t size_ = 256;
  double tolerance_ = 1e-10;
  int iterations_ = 100'000;
  std::filesystem::path output_;
  bsp::kernels::DeviceChoice devices_;
};

}  // namespace
}  // namespace cg

int main(int argc, char** argv) { return bsp::run<cg::ConjugateGradients>(argc, argv); }
