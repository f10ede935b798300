#include "bsp/master/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "bsp/console.hpp"
#include "bsp/launch/peer_log.hpp"

namespace bsp::master {

Terminal::Terminal(bool quiet, std::filesystem::path log_dir)
    : quiet_(quiet), draws_bar_(!quiet && ::isatty(STDERR_FILENO) == 1), log_dir_(std::move(log_dir)) {}

void Terminal::print(bool to_stdout, std::string_view lines) {
  erase_bar();
  (to_stdout ? console::out : console::err)(lines);
}

void Terminal::print_tagged(std::string_view tag, bool to_stdout, std::string_view lines) {
  std::string tagged;
  while (!lines.empty()) {
    const std::size_t size = std::min(lines.find('\n'), lines.size() - 1) + 1;
    tagged.append(tag).append(lines.substr(0, size));
    lines.remove_prefix(size);
  }
  print(to_stdout, tagged);
}

void Terminal::print_peer(int peer, bool to_stdout, std::string_view lines) {
  if (!logs_.contains(peer)) logs_[peer] = launch::open_peer_log(log_dir_, peer);
  launch::append_to_log(logs_[peer], lines);
  print_tagged(fmt::format("[peer {}] ", peer), to_stdout, lines);
}

void Terminal::show_progress(double fraction) {
  if (!draws_bar_) return;
  constexpr std::size_t width = 40;
  const auto elapsed = std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - started_);
  std::string bar = fmt::format("\r[{:.<{}}] {:3}%  {} s", std::string(static_cast<std::size_t>(fraction * width), '#'),
                                width, static_cast<int>(100 * fraction), elapsed.count());
  if (bar != bar_) console::err(bar);
  bar_ = std::move(bar);
}

void Terminal::end_progress() {
  erase_bar();
  draws_bar_ = false;
}

void Terminal::erase_bar() {
  if (!bar_.empty()) console::err("\r\033[K");
  bar_.clear();
}

void Terminal::show_shipment(std::string_view what, const std::set<std::string>& hosts, std::uint64_t bytes) {
  constexpr std::size_t most_named = 8;
  if (quiet_) return;
  const std::string whom =
      hosts.size() > most_named ? fmt::format("{} hosts", hosts.size()) : fmt::to_string(fmt::join(hosts, ", "));
  print(false,
        fmt::format("bsp: shipped {} for {}: {:.1f} MiB in all\n", what, whom, static_cast<double>(bytes) / 0x1p20));
}

}  // namespace bsp::master
