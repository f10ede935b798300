#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "io/file.hpp"

namespace bsp::master {

/// The master's stdout and stderr while peers run. On a terminal it keeps a progress bar below their lines.
class Terminal {
 public:
  /// With a `log_dir`, each peer's lines also go to its log there.
  Terminal(bool quiet, std::filesystem::path log_dir);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { erase_bar(); }

  void print(bool to_stdout, std::string_view lines);
  void print_tagged(std::string_view tag, bool to_stdout, std::string_view lines);
  void print_peer(int peer, bool to_stdout, std::string_view lines);
  /// Says what the master has sent to hosts, or has taken from them, because they cannot see it.
  void show_shipment(std::string_view what, const std::set<std::string>& hosts, std::uint64_t bytes);
  void show_progress(double fraction);
  /// Erases the bar for good, so that the master can print without going through this object.
  void end_progress();

 private:
  void erase_bar();

  bool quiet_;
  bool draws_bar_;
  std::filesystem::path log_dir_;
  std::map<int, io::Descriptor> logs_;
  std::string bar_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace bsp::master
