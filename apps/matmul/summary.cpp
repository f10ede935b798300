#include "summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace matmul {

std::string labelled(std::string_view label, std::string_view text) { return fmt::format("{:<10}{}\n", label, text); }

std::string describe_matrix(std::string_view name, bsp::io::Shape shape, const std::string& path) {
  return labelled(name, fmt::format("{} x {}  {}", shape.rows, shape.cols, path));
}

std::string describe_peers(const std::vector<PeerResult>& peers) {
  int threads = 0;
  std::set<std::string> devices;
  for (const PeerResult& peer : peers) {
    threads += peer.threads;
    devices.insert(peer.device);
  }
  return labelled("Peers", fmt::format("{}, with {} thread{} in all", peers.size(), threads, threads == 1 ? "" : "s")) +
         labelled("Back end",
                  fmt::format("{}: {} ({})", peers.front().backend, fmt::join(devices, ", "), peers.front().engine));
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
  constexpr std::size_t most = 16;
  if (std::max(matrix.shape().rows, matrix.shape().cols) > most) return "";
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
