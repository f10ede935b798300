#include "summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

#include <bsp/linalg/summary.hpp>

namespace matmul {
namespace {

using bsp::linalg::labelled;
using bsp::linalg::Tally;

std::string describe_device(std::size_t index, const PeerResult& peer) {
  const bsp::kernels::Statistics& totals = peer.statistics;
  const auto mebibytes = [](std::uint64_t bytes) { return static_cast<double>(bytes) / 0x1p20; };
  return labelled(fmt::format("Peer {}", index),
                  fmt::format("device {}: upload {:.3f} s for {:.1f} MiB, download {:.3f} s for {:.1f} MiB",
                              peer.device_id, totals.upload_seconds, mebibytes(totals.bytes_uploaded),
                              totals.download_seconds, mebibytes(totals.bytes_downloaded))) +
         labelled("", fmt::format("kernel {:.3f} s at {:.3f} TFLOP/s{}", totals.kernel_seconds,
                                  totals.kernel_seconds > 0 ? totals.operations / totals.kernel_seconds / 1e12 : 0,
                                  totals.blocks == 0
                                      ? ""
                                      : fmt::format(", in {} blocks of {} threads", totals.blocks, totals.threads)));
}

}  // namespace

std::string describe_peers(const std::vector<PeerResult>& peers) {
  int threads = 0;
  std::set<std::string> devices;
  std::string statistics;
  for (const PeerResult& peer : peers) {
    if (peer.backend != "cpu") statistics += describe_device(&peer - peers.data(), peer);
    threads += peer.threads;
    // A peer with nothing to do cannot say which kernels it would have used.
    if (peer.statistics.operations > 0 || devices.empty())
      devices.insert(fmt::format("{}: {} ({})", peer.backend, peer.device, peer.product.engine));
  }
  std::string text =
      labelled("Peers", fmt::format("{}, with {} thread{} in all", peers.size(), threads, threads == 1 ? "" : "s"));
  for (const std::string& device : devices) text += labelled(device == *devices.begin() ? "Back end" : "", device);
  return text + statistics;
}

std::string describe_speed(const std::vector<PeerResult>& peers, Seconds master, double total_seconds,
                           double operations) {
  const auto slowest = [&](double Seconds::* part) {
    double most = 0;
    for (const PeerResult& peer : peers) most = std::max(most, peer.product.seconds.*part);
    return most + master.*part;
  };
  const auto gigaflops = [&](double seconds) { return seconds > 0 ? operations / seconds / 1e9 : 0; };
  // Starting the cpu back end takes no time worth showing.
  const bool has_gpu = std::ranges::any_of(peers, [](const PeerResult& peer) { return peer.backend != "cpu"; });
  const std::string start = has_gpu ? fmt::format("start {:.3f}, ", slowest(&Seconds::start)) : "";
  return labelled("Time", fmt::format("{:.3f} s: {}read {:.3f}, compute {:.3f}, verify {:.3f}, write {:.3f}",
                                      total_seconds, start, slowest(&Seconds::read), slowest(&Seconds::compute),
                                      slowest(&Seconds::verify), slowest(&Seconds::write))) +
         labelled("Speed", fmt::format("{:.1f} GFLOP/s computing, {:.1f} GFLOP/s file to file",
                                       gigaflops(slowest(&Seconds::compute)), gigaflops(total_seconds)));
}

std::string describe_checks(const Findings& findings, const Method& method) {
  std::string text;
  const auto add = [&](const Tally& tally, std::string_view what, std::string_view outcome = "been seen") {
    if (tally.checked == 0) return;
    text += labelled(text.empty() ? "Checked" : "", fmt::format("{} {}; an error above {:.1e} in one would have {}",
                                                                tally.checked, what, tally.sensitivity, outcome));
  };
  add(findings.rows, "rows of C x against A (B x)",
      method.arithmetic() == bsp::ElementType::f32 ? "had its row computed again" : "been seen");
  add(findings.entries, "entries computed again");
  add(findings.sums, "rows against their partial products");
  return text;
}

std::string describe_rounding(const std::vector<PeerResult>& peers, const Method& method) {
  double largest_sum = 0;
  for (const PeerResult& peer : peers) {
    if (!peer.product.rounded_integer.empty()) return peer.product.rounded_integer;
    largest_sum = std::max(largest_sum, peer.product.largest_integer_sum);
  }
  const bool is_single = method.arithmetic() == bsp::ElementType::f32 || method.output_type == bsp::ElementType::f32;
  const int digits = is_single ? FLT_MANT_DIG : DBL_MANT_DIG;
  if (largest_sum < std::ldexp(1, digits)) return "";
  return fmt::format("A and B hold integers, but sums of their products may pass 2^{}, so C may be rounded", digits);
}

std::string describe_unchecked(const Findings& findings) {
  std::vector<std::string> parts;
  const auto add = [&](const Tally& tally, std::string_view what) {
    if (tally.unchecked != 0)
      parts.push_back(fmt::format("{} of {} {}", tally.unchecked, tally.unchecked + tally.checked, what));
  };
  add(findings.rows, "rows");
  add(findings.entries, "recomputed entries");
  if (parts.empty()) return "";
  return fmt::format("could not check {}: they involve NaN, infinity or sums near overflow", fmt::join(parts, " and "));
}

std::string print_if_small(std::string_view name, const bsp::io::Matrix& matrix) {
  if (!is_small(matrix.shape())) return "";
  std::size_t width = 0;
  for (const double value : matrix.values()) width = std::max(width, fmt::formatted_size("{}", value));
  std::string text = fmt::format("{} =\n", name);
  for (std::size_t row = 0; row < matrix.shape().rows; ++row) {
    for (const double value : matrix.row(row)) text += fmt::format(" {:>{}}", value, width);
    text += '\n';
  }
  return text;
}

}  // namespace matmul
