// What the job tells the user.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include <bsp/linalg/matmul.hpp>

namespace matmul {

using bsp::linalg::Findings;
using Method = bsp::linalg::ProductMethod;
using Seconds = bsp::linalg::ProductSeconds;

/// What each peer reports.
struct PeerResult {
  std::string backend;
  std::string device;
  std::string device_id;
  int threads = 0;
  bsp::kernels::Statistics statistics;
  bsp::linalg::ProductReport product;

  auto fields() { return std::tie(backend, device, device_id, threads, statistics, product); }
};

std::string describe_peers(const std::vector<PeerResult>& peers);
/// `master` has the time that it spent opening the inputs and syncing the output.
std::string describe_speed(const std::vector<PeerResult>& peers, Seconds master, double total_seconds,
                           double operations);
std::string describe_checks(const Findings& findings, const Method& method);
/// How integers in the inputs or in C may have lost digits, or "".
std::string describe_rounding(const std::vector<PeerResult>& peers, const Method& method);
/// What NaN and infinity kept from being checked, or "".
std::string describe_unchecked(const Findings& findings);
inline bool is_small(bsp::io::Shape shape) { return shape.rows <= 16 && shape.cols <= 16; }

/// The values, if they fit a terminal.
std::string print_if_small(std::string_view name, const bsp::io::Matrix& matrix);

}  // namespace matmul
