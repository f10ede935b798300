#include "bsp/launch/ticket.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include <bsp/error.hpp>

namespace bsp::launch {

namespace {

const std::string prefix = fmt::format("bsp{}x", wire::protocol_version);

Ticket from_text(std::string_view text) {
  if (text.starts_with("bsp") && !text.starts_with(prefix))
    throw InputError("the master runs another release of bsp than this host");
  std::vector<std::byte> bytes;
  for (std::size_t at = prefix.size(); at + 2 <= text.size(); at += 2) {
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

}  // namespace

std::string Ticket::to_text() const {
  std::string text = prefix;
  for (const std::byte byte : detail::flatten(*this)) text += fmt::format("{:02x}", std::to_integer<unsigned>(byte));
  return text;
}

std::optional<Ticket> Ticket::take_from_environment() {
  std::string text;
  if (const char* given = std::getenv(variable)) {
    text = given;
  } else if (const char* path = std::getenv(file_variable)) {
    std::ifstream file(path);
    if (!((path == std::string_view("-") ? std::cin : file) >> text)) {
      throw InputError(path, "cannot read the job's ticket; it lasts as long as the master runs");
    }
  } else {
    return std::nullopt;
  }
  ::unsetenv(variable);
  ::unsetenv(file_variable);
  return from_text(text);
}

}  // namespace bsp::launch
