#include "bsp/os/addresses.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <span>

#include <bsp/io/error.hpp>

#include "bsp/os/resources.hpp"
#include "io/file.hpp"

namespace bsp::os {

namespace {

/// An IPv4 or IPv6 address, with a port.
struct SocketAddress {
  SocketAddress() = default;
  explicit SocketAddress(const sockaddr& address) {
    std::memcpy(&storage, &address, address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
  }

  static std::optional<SocketAddress> parse(const std::string& text, int port = 0) {
    SocketAddress address;
    address.storage.ss_family = text.find(':') == std::string::npos ? AF_INET : AF_INET6;
    // The port lies at the same place in both families.
    reinterpret_cast<sockaddr_in*>(&address.storage)->sin_port = htons(static_cast<std::uint16_t>(port));
    if (::inet_pton(address.storage.ss_family, text.c_str(), address.octets().data()) != 1) return std::nullopt;
    return address;
  }

  [[nodiscard]] bool is_ipv4() const { return storage.ss_family == AF_INET; }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  std::span<std::uint8_t> octets() {
    if (!is_ipv4()) return reinterpret_cast<sockaddr_in6*>(&storage)->sin6_addr.s6_addr;
    return {reinterpret_cast<std::uint8_t*>(&reinterpret_cast<sockaddr_in*>(&storage)->sin_addr), sizeof(in_addr)};
  }

  std::string text() {
    std::array<char, INET6_ADDRSTRLEN> letters{};
    return ::inet_ntop(storage.ss_family, octets().data(), letters.data(), letters.size());
  }

  /// Such an address means something only together with one of this host's interfaces, so no other host can use it.
  bool is_link_local() { return !is_ipv4() && octets()[0] == 0xfe && (octets()[1] & 0xc0) == 0x80; }

  sockaddr_storage storage{};
};

bool matches(const std::string& interface, std::string_view name, SocketAddress address) {
  const std::size_t slash = interface.find('/');
  auto subnet = SocketAddress::parse(interface.substr(0, slash));
  if (!subnet) return interface.empty() || interface == name;
  if (subnet->is_ipv4() != address.is_ipv4()) return false;
  const std::size_t all_bits = 8 * address.octets().size();
  std::size_t bits = all_bits;
  if (slash != std::string::npos) {
    const char* const end = interface.data() + interface.size();
    const auto parsed = std::from_chars(interface.data() + slash + 1, end, bits);
    if (parsed.ec != std::errc{} || parsed.ptr != end || bits > all_bits) return false;
  }
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((address.octets()[bit / 8] ^ subnet->octets()[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

Route outcome(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return {"", std::generic_category().message(error)};
  SocketAddress own;
  size = sizeof own.storage;
  ::getsockname(socket, own.get(), &size);
  return {own.text(), ""};
}

}  // namespace

std::vector<std::string> own_addresses(const std::string& interface) {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) io::throw_errno("cannot list this host's addresses");
  std::vector<std::string> addresses;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || (entry->ifa_flags & IFF_UP) == 0) continue;
    if (entry->ifa_addr->sa_family != AF_INET && entry->ifa_addr->sa_family != AF_INET6) continue;
    SocketAddress address(*entry->ifa_addr);
    if (!address.is_link_local() && matches(interface, entry->ifa_name, address)) addresses.push_back(address.text());
  }
  ::freeifaddrs(list);
  if (addresses.empty())
    throw io::InputError(fmt::format("{} has no address on {:?} (--interface)", host_name(), interface));
  std::ranges::stable_sort(addresses, {}, [](const std::string& address) {
    return std::pair(address.starts_with("127.") || address == "::1", is_ipv6(address));
  });
  return addresses;
}

bool is_ipv6(const std::string& text) {
  const auto address = SocketAddress::parse(text);
  return address && !address->is_ipv4();
}

std::string address_of(const std::string& endpoint) {
  const std::size_t start = endpoint.find("//") + 2;
  const std::size_t bracket = endpoint[start] == '[' ? 1 : 0;
  return endpoint.substr(start + bracket, endpoint.rfind(':') - start - 2 * bracket);
}

int port_of(const std::string& endpoint) { return std::stoi(endpoint.substr(endpoint.rfind(':') + 1)); }

std::string tcp_endpoint(const std::string& address, int port) {
  return fmt::format("tcp://{}:{}", is_ipv6(address) ? "[" + address + "]" : address,
                     port == any_port ? "*" : std::to_string(port));
}

std::vector<Route> probe(const std::vector<std::string>& endpoints, std::chrono::milliseconds patience, bool any) {
  using Clock = std::chrono::steady_clock;
  std::vector<Route> routes(endpoints.size());
  std::vector<io::Descriptor> sockets;
  std::vector<pollfd> pending;
  for (const std::string& endpoint : endpoints) {
    auto target = SocketAddress::parse(address_of(endpoint), port_of(endpoint)).value_or(SocketAddress());
    const int socket =
        sockets.emplace_back(::socket(target.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)).get();
    const bool begun =
        socket >= 0 && (::connect(socket, target.get(), sizeof target.storage) == 0 || errno == EINPROGRESS);
    if (!begun) routes[pending.size()].problem = io::errno_text();
    pending.push_back({begun ? socket : -1, POLLOUT, 0});
  }
  const auto is_open = [](const pollfd& entry) { return entry.fd >= 0; };
  for (auto deadline = Clock::now() + patience; std::ranges::any_of(pending, is_open) && Clock::now() < deadline;) {
    if (::poll(pending.data(), pending.size(), 100) <= 0) continue;
    for (std::size_t index = 0; index < pending.size(); ++index) {
      if (pending[index].revents == 0) continue;
      routes[index] = outcome(std::exchange(pending[index].fd, -1));
      if (!any || !routes[index].problem.empty()) continue;
      if (!is_ipv6(routes[index].own_address)) return routes;
      // Hosts that have both families should all settle on the same one, so IPv4 gets a moment more to answer.
      deadline = std::min(deadline, Clock::now() + std::chrono::milliseconds(200));
    }
  }
  return routes;
}

}  // namespace bsp::os
