// It shows an app's own GPU kernels beside a CPU path, vectors that stay on the device and go into checkpoints, a halo
// exchange and all_reduce.
#include "poisson.hpp"

#include <cmath>
#include <numeric>

#include "stencil.hpp"

namespace cg {
namespace {

using bsp::kernels::Backend;
using bsp::kernels::DeviceBuffer;

constexpr bsp::Channel<bsp::Array<double>> halos{"halos"};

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
      if (round % (round / 500 + 1) == 0) history_.emplace_back(round, residual());
      if (!(residual() > tolerance)) return round;
      const double done = std::log(std::min(1.0, residual())) / std::log(std::clamp(tolerance, 1e-300, 0.5));
      peer_.progress(static_cast<std::uint64_t>(1000 * done), 1000);
      exchange_halos();
      const double alpha = norm_ / total(Apply{});
      const double previous = std::exchange(norm_, total(Advance{alpha}));
      sweep(Turn{norm_ / previous});
    }
    return limit;
  }

  [[nodiscard]] double residual() const { return std::sqrt(norm_ / first_norm_); }
  /// Returns the residuals of some of the iterations that this attempt has run.
  [[nodiscard]] const std::vector<std::pair<double, double>>& history() const { return history_; }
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
  std::vector<std::pair<double, double>> history_;
};

}  // namespace

PoissonOutcome solve_poisson(bsp::Peer& peer, bsp::kernels::Device& device, std::size_t size, double tolerance,
                             int limit, const bsp::MatrixOutput& solution) {
  Solver solver(peer, device, size);
  const int iterations = solver.solve(tolerance, limit);
  peer.write(solution, solver.block(), solver.values());
  return {iterations, solver.residual(), solver.true_residual(), solver.error(), solver.history()};
}

}  // namespace cg
