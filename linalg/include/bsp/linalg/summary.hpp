/// \file
/// The text that the shipped apps print about a job.
#pragma once

#include <string>
#include <string_view>

#include <bsp/config.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>

namespace bsp::linalg {

/// Returns one line of a summary, with `label` in a column of its own.
std::string labelled(std::string_view label, std::string_view text);

/// Returns the line that gives a matrix's shape, its file, and its type unless that is f64.
std::string describe_matrix(std::string_view label, io::MatrixSpec matrix, const std::string& path);

/// Returns the lines of a plan for an input of `input_bytes`, with a predicted time. The rates come from the keys under
/// `matmul.rate`.
std::string describe_estimate(const Estimate& estimate, std::uint64_t input_bytes, const Resources& resources,
                              const Config& config);

}  // namespace bsp::linalg
