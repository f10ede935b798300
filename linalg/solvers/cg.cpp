#include <fmt/format.h>

#include <array>
#include <cmath>

#include <bsp/linalg/cg.hpp>

#include "linalg/loops.hpp"
#include "linalg/rows.hpp"
#include "linalg/vectorised.hpp"

namespace bsp::linalg {
namespace {

constexpr std::size_t most_recorded_iterations = 1000;
/// The true residual cannot follow the recurrence below this, so it is looked at there whatever the tolerance.
constexpr double least_trusted_residual = 1e-17;

/// Subtracts `step` times `product` from r. Returns r . r, and r times the preconditioned r.
FOR_EACH_INSTRUCTION_SET std::array<double, 2> advance_residual(std::span<double> r, const double* product, double step,
                                                                const double* inverse_diagonal) {
  double squares = 0;
  double energy = 0;
#pragma omp simd reduction(+ : squares, energy)
  for (std::size_t row = 0; row < r.size(); ++row) {
    r[row] -= step * product[row];
    squares += r[row] * r[row];
    energy += r[row] * r[row] * inverse_diagonal[row];
  }
  return {squares, energy};
}

}  // namespace

ConjugateGradients::ConjugateGradients(Context& context, const SparseMatrix& a, std::vector<double> b,
                                       const CgOptions& options)
    : context_(&context),
      a_(&a),
      options_(options),
      b_(std::move(b)),
      inverse_diagonal_(a.diagonal()),
      product_(b_.size()),
      x_(b_.size()),
      direction_(b_.size()) {
  if (b_.size() != a.rows().size()) throw std::invalid_argument("a right-hand side does not fit its matrix");
  double largest = 0;
  for (std::size_t row = 0; row < b_.size(); ++row) {
    if (!(inverse_diagonal_[row] > 0)) {
      throw InputError(a.name(), fmt::format("is not positive definite: row {} (counted from 1) has {} on the diagonal",
                                             a.rows().begin + row + 1, inverse_diagonal_[row]));
    }
    inverse_diagonal_[row] = 1 / inverse_diagonal_[row];
    largest = std::max(largest, std::abs(b_[row]));
  }
  largest = context.group.all_reduce(largest, Max{});
  exponent_ = largest > 0 ? -std::ilogb(largest) : 0;
  for (double& value : b_) value = std::ldexp(value, exponent_);
  // For a b of zeros, this makes the residual of x = 0 come out as zero.
  b_length_ = std::max(1.0, std::sqrt(context.group.all_reduce(dot_product(b_, b_), Sum{})));
  start_from_true_residual();
  record();
}

bool ConjugateGradients::step() {
  using End = CgOutcome::End;
  const double goal = std::max(options_.tolerance, least_trusted_residual);
  if (outcome_.residual > goal) iterate();
  const bool is_last = outcome_.iterations >= options_.iterations;
  if (outcome_.residual <= goal || is_last) {
    const double earlier = last_true_residual_;
    start_from_true_residual();
    if (!(outcome_.residual < 0.9 * earlier)) outcome_.end = End::stalled;
    if (is_last) outcome_.end = End::out_of_iterations;
    if (outcome_.residual <= options_.tolerance) outcome_.end = End::converged;
  }
  record();
  const double done = std::log(std::min(1.0, outcome_.residual)) / std::log(std::min(0.5, goal));
  context_->progress(static_cast<std::uint64_t>(1000 * std::min(1.0, done)), 1000);
  return outcome_.end == End::not_yet;
}

void ConjugateGradients::iterate() {
  ++outcome_.iterations;
  a_->multiply(direction_, product_);
  const double curvature = context_->group.all_reduce(dot_product(direction_, product_), Sum{});
  require_finite(curvature);
  if (curvature <= 0) {
    throw InputError(a_->name(),
                     fmt::format("is not positive definite: iteration {} found a vector p for which p'A p is {}",
                                 outcome_.iterations, curvature < 0 ? "negative" : "zero"));
  }
  const double length = energy_ / curvature;
  const auto [squares, energy] =
      context_->group.all_reduce(advance_residual(r_, product_.data(), length, inverse_diagonal_.data()), Sum{});
  require_finite(squares + energy);
  const double turn = energy / std::exchange(energy_, energy);
  for (std::size_t row = 0; row < r_.size(); ++row) {
    x_[row] += length * direction_[row];
    direction_[row] = r_[row] * inverse_diagonal_[row] + turn * direction_[row];
  }
  outcome_.residual = std::sqrt(squares) / b_length_;
}

void ConjugateGradients::start_from_true_residual() {
  a_->multiply(x_, product_);
  r_ = b_;
  const auto [squares, energy] =
      context_->group.all_reduce(advance_residual(r_, product_.data(), 1, inverse_diagonal_.data()), Sum{});
  std::ranges::transform(r_, inverse_diagonal_, direction_.begin(), std::multiplies{});
  require_finite(squares + energy);
  energy_ = energy;
  last_true_residual_ = outcome_.residual = std::sqrt(squares) / b_length_;
}

void ConjugateGradients::require_finite(double sum) const {
  if (!std::isfinite(sum))
    throw InputError(a_->name(),
                     fmt::format("is singular or badly scaled: iteration {} overflowed", outcome_.iterations));
}

/// When the history is full, every other point goes, and the spacing doubles.
void ConjugateGradients::record() {
  auto& history = outcome_.history;
  const int spacing = history.size() < 2 ? 1 : static_cast<int>(history[1].first);
  if (outcome_.iterations % spacing != 0 && outcome_.end == CgOutcome::End::not_yet) return;
  history.emplace_back(outcome_.iterations, outcome_.residual);
  if (history.size() == most_recorded_iterations && outcome_.end == CgOutcome::End::not_yet)
    std::erase_if(history, [&](const auto& point) { return static_cast<int>(point.first) % (2 * spacing) != 0; });
}

void ConjugateGradients::save(Writer& out) const {
  for (const std::vector<double>* vector : {&x_, &r_, &direction_}) out.write(*vector);
  out.write(energy_);
  out.write(last_true_residual_);
  out.write(outcome_);
}

void ConjugateGradients::restore(Reader& in) {
  for (std::vector<double>* vector : {&x_, &r_, &direction_}) in.read(*vector);
  in.read(energy_);
  in.read(last_true_residual_);
  in.read(outcome_);
}

std::vector<double> ConjugateGradients::solution() const {
  std::vector<double> x = x_;
  for (double& value : x) value = std::ldexp(value, -exponent_);
  return x;
}

double ConjugateGradients::residual_of(std::vector<double> x) {
  for (double& value : x) value = std::ldexp(value, exponent_);
  a_->multiply(x, product_);
  return std::sqrt(context_->group.all_reduce(squared_gap(b_, product_), Sum{})) / b_length_;
}

Estimate estimate_cg(std::size_t size, std::size_t entries, const Resources& resources) {
  constexpr std::size_t vectors = 8;
  const std::size_t bytes =
      (entries * (sizeof(double) + sizeof(std::uint32_t)) + vectors * size * sizeof(double)) / resources.members;
  // While the entries are sorted and compared with their mirror images, there are three more copies with their places.
  const std::size_t peak = bytes + 3 * entries * sizeof(io::SparseEntry) / resources.members;
  // An iteration is bound by memory, and a byte takes about as long as four operations.
  return {"conjugate gradients with Jacobi's preconditioner; the time to compute is that of one iteration", 1,
          4 * static_cast<double>(bytes), peak};
}

}  // namespace bsp::linalg
