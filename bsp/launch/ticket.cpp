#include "bsp/launch/ticket.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include <bsp/error.hpp>

namespace bsp::launch {

namespace {

const std::string ticket_prefix = fmt::format("bsp{}x", wire::protocol_version);

}  // namespace

Ticket Ticket::from_text(std::string_view text) {
  if (text.starts_with("bsp") && !text.starts_with(ticket_prefix))
    throw InputError("the master runs another release of bsp than this host");
  std::vector<std::byte> bytes;
  for (std::size_t at = ticket_prefix.size(); at + 2 <= text.size(); at += 2) {
    unsigned value = 0;
    std::from_chars(&text[at], &text[at] + 2, value, 16);
    bytes.push_back(static_cast<std::byte>(value));
  }
  try {
    return detail::unpack<Ticket>(std::span(std::as_const(bytes)));
  } catch (const Reader::DecodeError&) {
    throw InputError("this process was given a ticket to join a job, but the ticket is missing or damaged");
  }
}

std::string Ticket::to_text() const {
  std::string text = ticket_prefix;
  for (const std::byte byte : detail::flatten(*this)) text += fmt::format("{:02x}", std::to_integer<unsigned>(byte));
  return text;
}

std::optional<TicketSource> TicketSource::take_from_environment() {
  const char* text = std::getenv(wire::ticket_variable);
  const char* path = std::getenv(wire::ticket_file_variable);
  if (text == nullptr && path == nullptr) return std::nullopt;
  TicketSource source;
  if (text != nullptr) {
    source.text_ = text;
  } else if (path != std::string_view("-")) {
    source.file_ = path;
  } else if (!(std::cin >> source.text_)) {
    throw InputError("cannot read the job's ticket from stdin");
  }
  ::unsetenv(wire::ticket_variable);
  ::unsetenv(wire::ticket_file_variable);
  ::unsetenv(wire::fetch_variable);
  return source;
}

std::optional<Ticket> TicketSource::read() const {
  std::string text = text_;
  if (!file_.empty() && !(std::ifstream(file_) >> text)) return std::nullopt;
  return Ticket::from_text(text);
}

}  // namespace bsp::launch
