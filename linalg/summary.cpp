#include <fmt/format.h>

#include <algorithm>

#include <bsp/io/location.hpp>
#include <bsp/linalg/summary.hpp>

#include "linalg/rates.hpp"

namespace bsp::linalg {

std::string labelled(std::string_view label, std::string_view text) { return fmt::format("{:<10}{}\n", label, text); }

std::string describe_matrix(std::string_view label, io::MatrixSpec matrix, const std::string& path) {
  const std::string type = matrix.type == ElementType::f64 ? "" : fmt::format("  ({})", name_of(matrix.type));
  const std::string shape = matrix.one_dimensional ? fmt::format("{} values", matrix.shape.rows)
                                                   : fmt::format("{} x {}", matrix.shape.rows, matrix.shape.cols);
  return labelled(label, fmt::format("{}  {}{}", shape, io::without_secrets(path), type));
}

std::string describe_estimate(const Estimate& estimate, std::uint64_t input_bytes, const Resources& resources,
                              const Config& config) {
  const Rates rates(config);
  const double bytes = estimate.passes * static_cast<double>(input_bytes);
  const double computing = estimate.operations / rates.compute / resources.threads;
  const double reading = bytes / std::min(rates.read * resources.members, rates.file_system);
  return labelled("Method", estimate.method) +
         labelled("Peers", fmt::format("{}, each with {} thread{} and about {:.1f} MiB in use", resources.members,
                                       resources.threads, resources.threads == 1 ? "" : "s",
                                       static_cast<double>(estimate.memory) / 0x1p20)) +
         labelled("Passes", fmt::format("{:g} over {} bytes", estimate.passes, input_bytes)) +
         labelled("Predicted",
                  fmt::format("{:.3g} s to compute, and {:.3g} s to read what is not cached", computing, reading));
}

}  // namespace bsp::linalg
