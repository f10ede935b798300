#include "bsp/launch/launchers/hosts.hpp"

#include <algorithm>
#include <cctype>

#include <bsp/error.hpp>
#include <bsp/io/lines.hpp>
#include <bsp/text.hpp>

#include "bsp/config/settings.hpp"
#include "bsp/console.hpp"
#include "bsp/os/addresses.hpp"
#include "io/mapped_file.hpp"
#include "io/text/number.hpp"

namespace bsp::launch {

namespace {

/// A name becomes an argument of ssh or mpirun, so it must not look like an option or a list.
bool is_host_name(std::string_view name) {
  return !name.starts_with('-') && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._-@").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

/// Takes an IPv6 address, perhaps in brackets or behind a user, off the start of `line`. Its colons would otherwise be
/// taken for separators.
std::optional<std::string> take_ipv6_host(std::string& line) {
  const std::size_t start = std::min(line.find_first_not_of(" \t\""), line.size());
  const std::size_t end = std::min(line.find_first_of(" \t\",;]", start), line.size());
  const std::string word = line.substr(start, end - start);
  const std::string user = word.substr(0, word.find('@') + 1);
  const bool has_brackets = word.substr(user.size()).starts_with('[') && line.substr(end).starts_with(']');
  const std::string address = word.substr(user.size() + (has_brackets ? 1 : 0));
  if (!is_host_name(user) || !os::is_ipv6(address)) return std::nullopt;
  line.erase(0, end + (has_brackets ? 1 : 0));
  return user + address;
}

}  // namespace

Hosts::Hosts(const std::filesystem::path& file) {
  const io::MappedFile mapped(file);
  io::require_text(mapped.text(), file);
  for (io::LineCursor lines(mapped.text()); const auto line = lines.next();) {
    std::string plain(line->substr(0, line->find('#')));
    const std::optional<std::string> ipv6_host = take_ipv6_host(plain);
    const bool has_broken_address = plain.find("::") != std::string::npos;
    for (char& letter : plain)
      letter = std::string_view(":,;=\"").find(letter) == std::string_view::npos ? letter : ' ';
    std::string_view rest = plain;
    const std::string_view name = ipv6_host ? *ipv6_host : io::take_word(rest);
    std::string count(io::take_word(rest));
    if (name.empty()) continue;
    const bool named = ::strcasecmp(count.c_str(), "slots") == 0;
    if (named) count = io::take_word(rest);
    int slots = 0;
    if (has_broken_address || (!ipv6_host && !is_host_name(name)) || !io::trim(rest).empty() ||
        ((named || !count.empty()) &&
         (!TextCodec<int>::parse(count, slots) || slots < 1 || slots > config::most_peers))) {
      throw InputError(
          file, fmt::format("line {}: {}", lines.line_number(), is_not(*line, "a host, as in node7 or node7 slots=4")));
    }
    add(std::string(name), slots == 0 ? std::nullopt : std::optional(slots));
  }
  if (empty()) throw InputError(file, "names no host");
}

void Hosts::add(const std::string& name, std::optional<int> slots) {
  auto host = std::ranges::find(hosts_, name, &Host::name);
  if (host == hosts_.end()) host = hosts_.insert(host, {name});
  host->slots += slots.value_or(1);
  host->limited = host->limited || slots.has_value();
}

int Hosts::slots() const {
  int total = 0;
  for (const Host& host : hosts_) total += host.slots;
  return total;
}

bool Hosts::has_room(int peers) const { return peers <= slots() || !std::ranges::all_of(hosts_, &Host::limited); }

std::vector<std::string> Hosts::place(int peers) const {
  if (!has_room(peers)) throw InputError(fmt::format("the hosts have {} slots, too few for {} peers", slots(), peers));
  std::vector<int> counts(hosts_.size());
  for (int turn = 0, left = peers; left > 0; ++turn) {
    const bool overfull = peers - left >= slots();
    const Host& host = hosts_[turn % hosts_.size()];
    int& count = counts[turn % hosts_.size()];
    if (count >= host.slots && (host.limited || !overfull)) continue;
    ++count;
    --left;
  }
  std::vector<std::string> placed;
  for (std::size_t host = 0; host < hosts_.size(); ++host) placed.insert(placed.end(), counts[host], hosts_[host].name);
  return placed;
}

void Hosts::leave_out(const std::string& name, int peers) {
  Hosts others = *this;
  if (std::erase_if(others.hosts_, [&](const Host& host) { return host.name == name; }) == 0 || !others.has_room(peers))
    return;
  console::err(fmt::format("bsp: leaving out {}\n", name));
  *this = std::move(others);
}

}  // namespace bsp::launch
