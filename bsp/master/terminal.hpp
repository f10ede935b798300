#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace bsp::master {

/// The master's stdout and stderr while peers run. On a terminal it keeps a progress bar below their lines.
class Terminal {
 public:
  explicit Terminal(bool quiet);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { erase_bar(); }

  void print(bool to_stdout, std::string_view lines);
  void show_progress(double fraction);

 private:
  void erase_bar();

  bool draws_bar_;
  std::string bar_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace bsp::master
