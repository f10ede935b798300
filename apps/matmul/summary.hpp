// What the job tells the user.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include <bsp/io/matrix.hpp>
#include <bsp/kernels/device.hpp>

#include "findings.hpp"
#include "method.hpp"

namespace matmul {

struct Seconds {
  /// Finding and opening the device, as far as reading the inputs did not hide it.
  double start = 0;
  double read = 0;
  double compute = 0;
  double verify = 0;
  /// Only what the computation did not hide.
  double write = 0;
};

/// What each peer reports.
struct PeerResult {
  std::string backend;
  std::string device;
  std::string device_id;
  std::string engine;
  int threads = 0;
  int strassen_depth = 0;
  /// See Device::longest_sum().
  std::size_t longest_sum = 0;
  /// Names an integer in the inputs that the arithmetic had to round, if there is one.
  std::string rounded_integer;
  /// If both inputs hold integers, no sum of their products was larger than this.
  double largest_integer_sum = 0;
  Seconds seconds;
  bsp::kernels::Statistics statistics;
  Findings findings;
  /// The blocks of C that an earlier attempt left, and that the peer therefore neither made nor checked.
  std::vector<bsp::io::Block> inherited;

  auto fields() {
    return std::tie(backend, device, device_id, engine, threads, strassen_depth, longest_sum, rounded_integer,
                    largest_integer_sum, seconds, statistics, findings, inherited);
  }
};

std::string labelled(std::string_view label, std::string_view text);

std::string describe_matrix(std::string_view name, bsp::io::MatrixSpec matrix, const std::string& path);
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
