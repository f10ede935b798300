#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <bsp/codec.hpp>

#include "bsp/wire/environment.hpp"
#include "bsp/wire/frame.hpp"

namespace bsp::launch {

/// What lets a process on another host join an attempt. It holds the key, so it travels only in the environment, on
/// stdin, or in a file that only its user can read.
struct Ticket {
  std::string master_host;
  /// One of these leads to the master.
  std::vector<std::string> master_addresses;
  int master_port = 0;
  int peers = 0;
  wire::Membership membership;
  std::string key;
  std::string interface;

  /// One word of letters and digits.
  [[nodiscard]] std::string to_text() const;

  /// Throws InputError if `text` is damaged, or comes from another release.
  static Ticket from_text(std::string_view text);

  auto fields() { return std::tie(master_host, master_addresses, master_port, peers, membership, key, interface); }
};

/// Where this process gets its ticket from.
class TicketSource {
 public:
  /// Returns nothing if the environment names no ticket. The variables are unset, so that no child inherits them.
  /// Throws InputError if the ticket should come on stdin and does not.
  static std::optional<TicketSource> take_from_environment();

  /// The file that holds the ticket. It is empty if the ticket was handed over, and so cannot come later or change.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// Returns the ticket as it is now, or nothing if its file cannot be read. Throws InputError if it is damaged.
  [[nodiscard]] std::optional<Ticket> read() const;

 private:
  std::filesystem::path file_;
  std::string text_;
};

}  // namespace bsp::launch
