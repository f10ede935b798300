#pragma once

#include <optional>
#include <string>
#include <vector>

#include <bsp/codec.hpp>

#include "bsp/wire/frame.hpp"

namespace bsp::launch {

/// What lets a process on another host join an attempt. It holds the key, so it travels only in the environment, on
/// stdin, or in a file that only its user can read.
struct Ticket {
  /// The variable that holds a ticket, and the one that names a file with it, or "-" for stdin.
  static constexpr const char* variable = "BSP_TICKET";
  static constexpr const char* file_variable = "BSP_TICKET_FILE";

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

  /// This process's ticket, if it has one. It is used up. Throws InputError.
  static std::optional<Ticket> take_from_environment();

  auto fields() { return std::tie(master_host, master_addresses, master_port, peers, membership, key, interface); }
};

}  // namespace bsp::launch
