// Finding the IP addresses by which the hosts of a job reach one another. Host names play no part: they often
// resolve to loopback, or to another network.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace bsp::os {

/// This host's addresses on `interface`, which is a name or a subnet such as 10.1.0.0/16 or fd00:1::/64. Without one,
/// all of them. IPv4 comes before IPv6, and loopback last. Throws InputError if there is none.
std::vector<std::string> own_addresses(const std::string& interface);

bool is_ipv6(const std::string& text);

/// In an endpoint to bind, this leaves the choice to the system.
inline constexpr int any_port = 0;

/// The parts of an endpoint such as tcp://10.1.0.7:40123 or tcp://[fd00:1::7]:40123.
std::string address_of(const std::string& endpoint);
int port_of(const std::string& endpoint);
std::string tcp_endpoint(const std::string& address, int port);

struct Route {
  std::string own_address;
  /// Empty if the endpoint took a connection.
  std::string problem = "no answer";
};

/// Tries a connection to each endpoint, all at once. With `any`, it returns soon after one has succeeded.
std::vector<Route> probe(const std::vector<std::string>& endpoints, std::chrono::milliseconds patience, bool any);

}  // namespace bsp::os
