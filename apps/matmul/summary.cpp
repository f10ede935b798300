#include "summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace matmul {
namespace {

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

std::string labelled(std::string_view label, std::string_view text) { return fmt::format("{:<10}{}\n", label, text); }

std::string describe_matrix(std::string_view name, bsp::io::Shape shape, const std::string& path) {
  return labelled(name, fmt::format("{} x {}  {}", shape.rows, shape.cols, path));
}

std::string describe_peers(const std::vector<PeerResult>& peers) {
  int threads = 0;
  std::set<std::string> devices;
  std::string statistics;
  for (const PeerResult& peer : peers) {
    if (peer.backend != "cpu") statistics += describe_device(&peer - peers.data(), peer);
    threads += peer.threads;
    devices.insert(peer.device);
  }
  return labelled("Peers", fmt::format("{}, with {} thread{} in all", peers.size(), threads, threads == 1 ? "" : "s")) +
         labelled("Back end",
                  fmt::format("{}: {} ({})", peers.front().backend, fmt::join(devices, ", "), peers.front().engine)) +
         statistics;
}

std::string describe_speed(const std::vector<PeerResult>& peers, Seconds master, double total_seconds,
                           double operations) {
  const auto slowest = [&](double Seconds::* part) {
    double most = 0;
    for (const PeerResult& peer : peers) most = std::max(most, peer.seconds.*part);
    return most + master.*part;
  };
  const auto gigaflops = [&](double seconds) { return seconds > 0 ? operations / seconds / 1e9 : 0; };
  return labelled("Time", fmt::format("{:.3f} s: read {:.3f}, compute {:.3f}, verify {:.3f}, write {:.3f}",
                                      total_seconds, slowest(&Seconds::read), slowest(&Seconds::compute),
                                      slowest(&Seconds::verify), slowest(&Seconds::write))) +
         labelled("Speed", fmt::format("{:.1f} GFLOP/s computing, {:.1f} GFLOP/s file to file",
                                       gigaflops(slowest(&Seconds::compute)), gigaflops(total_seconds)));
}

std::string describe_checks(const Findings& findings) {
  std::string text;
  const auto add = [&](const Tally& tally, std::string_view what) {
    if (tally.checked == 0) return;
    text +=
        labelled(text.empty() ? "Checked" : "", fmt::format("{} {}; an error above {:.1e} in one would have been seen",
                                                            tally.checked, what, tally.sensitivity));
  };
  add(findings.rows, "rows of C x against A (B x)");
  add(findings.entries, "entries computed again");
  return text;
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
