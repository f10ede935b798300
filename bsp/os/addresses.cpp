#include "bsp/os/addresses.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <bsp/io/error.hpp>

#include "bsp/os/resources.hpp"
#include "io/file.hpp"

namespace bsp::os {

namespace {

std::string text_of(in_addr address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET, &address, text.data(), text.size());
}

bool matches(const std::string& interface, std::string_view name, in_addr address) {
  const std::size_t slash = interface.find('/');
  in_addr subnet{};
  unsigned bits = 32;
  if (::inet_pton(AF_INET, interface.substr(0, slash).c_str(), &subnet) != 1)
    return interface.empty() || interface == name;
  if (slash != std::string::npos) {
    const char* const end = interface.data() + interface.size();
    const auto parsed = std::from_chars(interface.data() + slash + 1, end, bits);
    if (parsed.ec != std::errc{} || parsed.ptr != end || bits > 32) return false;
  }
  return std::uint64_t{ntohl(address.s_addr ^ subnet.s_addr)} >> (32 - bits) == 0;
}

Route outcome(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return {"", std::generic_category().message(error)};
  sockaddr_in own{};
  size = sizeof own;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size);
  return {text_of(own.sin_addr), ""};
}

}  // namespace

std::vector<std::string> own_addresses(const std::string& interface) {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) io::throw_errno("cannot list this host's addresses");
  std::vector<std::string> addresses;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET || (entry->ifa_flags & IFF_UP) == 0)
      continue;
    const in_addr address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr;
    if (matches(interface, entry->ifa_name, address)) addresses.push_back(text_of(address));
  }
  ::freeifaddrs(list);
  if (addresses.empty())
    throw io::InputError(fmt::format("{} has no IPv4 address on {:?} (--interface)", host_name(), interface));
  std::ranges::stable_partition(addresses, [](const std::string& address) { return !address.starts_with("127."); });
  return addresses;
}

std::string address_of(const std::string& endpoint) {
  const std::size_t start = endpoint.find("//") + 2;
  return endpoint.substr(start, endpoint.rfind(':') - start);
}

int port_of(const std::string& endpoint) { return std::stoi(endpoint.substr(endpoint.rfind(':') + 1)); }

std::string tcp_endpoint(const std::string& address, int port) { return fmt::format("tcp://{}:{}", address, port); }

std::vector<Route> probe(const std::vector<std::string>& endpoints, std::chrono::milliseconds patience, bool any) {
  using Clock = std::chrono::steady_clock;
  std::vector<Route> routes(endpoints.size());
  std::vector<io::Descriptor> sockets;
  std::vector<pollfd> pending;
  for (const std::string& endpoint : endpoints) {
    const int socket = sockets.emplace_back(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)).get();
    sockaddr_in target{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port_of(endpoint)))};
    ::inet_pton(AF_INET, address_of(endpoint).c_str(), &target.sin_addr);
    const bool begun =
        ::connect(socket, reinterpret_cast<sockaddr*>(&target), sizeof target) == 0 || errno == EINPROGRESS;
    if (!begun) routes[pending.size()].problem = io::errno_text();
    pending.push_back({begun ? socket : -1, POLLOUT, 0});
  }
  const auto is_open = [](const pollfd& entry) { return entry.fd >= 0; };
  for (const auto deadline = Clock::now() + patience;
       std::ranges::any_of(pending, is_open) && Clock::now() < deadline;) {
    if (::poll(pending.data(), pending.size(), 100) <= 0) continue;
    for (std::size_t index = 0; index < pending.size(); ++index) {
      if (pending[index].revents == 0) continue;
      routes[index] = outcome(std::exchange(pending[index].fd, -1));
      if (any && routes[index].problem.empty()) return routes;
    }
  }
  return routes;
}

}  // namespace bsp::os
