#include "bsp/master/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "bsp/console.hpp"

namespace bsp::master {

Terminal::Terminal(bool quiet) : draws_bar_(!quiet && ::isatty(STDERR_FILENO) == 1) {}

void Terminal::print(bool to_stdout, std::string_view lines) {
  erase_bar();
  (to_stdout ? console::out : console::err)(lines);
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

void Terminal::erase_bar() {
  if (!bar_.empty()) console::err("\r\033[K");
  bar_.clear();
}

}  // namespace bsp::master
