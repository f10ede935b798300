#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <bsp/testing.hpp>

namespace support {

using bsp::testing::directory;
using bsp::testing::JobOptions;
using bsp::testing::read_file;
using bsp::testing::run;
using bsp::testing::write_file;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Every job of these suites fails if it is given a key that does not exist.
inline const bool has_strict_keys = ::setenv("BSP_STRICT_KEYS", "1", 0) == 0;

inline const std::vector<int> awkward_peer_counts{1, 2, 3, 7};

/// A suite that runs over every way that bytes can travel.
class EveryTransport : public ::testing::TestWithParam<std::string> {
 protected:
  static JobOptions on(int peers, std::map<std::string, std::string> config = {}) {
    config["bsp.transport.force.tcp"] = GetParam() == "tcp" ? "true" : "false";
    const bool shares_arrays = GetParam() == "shared_memory" || GetParam() == "shm" || GetParam() == "shm_on_two_hosts";
    config["bsp.transport.shared.arrays"] = shares_arrays ? "true" : "false";
    if (GetParam() == "shm_on_two_hosts") config.try_emplace("bsp.test.hosts", "2");
    config["bsp.transport"] = GetParam().starts_with("shm") ? "shm" : "zmq";
    return {.peers = peers, .config = std::move(config)};
  }
};

#define OVER_EVERY_TRANSPORT(Suite)                                                                           \
  INSTANTIATE_TEST_SUITE_P(                                                                                   \
      , Suite, ::testing::Values("shared_memory", "ipc", "tcp", "shm", "shm_rings_only", "shm_on_two_hosts"), \
      [](const auto& named) { return named.param; })

inline int next(const bsp::Peer& peer) { return (peer.index() + 1) % peer.count(); }
inline int previous(const bsp::Peer& peer) { return (peer.index() + peer.count() - 1) % peer.count(); }

/// The names in a folder, but for the test library's own.
inline std::set<std::string> names_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with(".job-")) names.insert(entry.path().filename());
  }
  return names;
}

/// Matches a callable that throws an `Error` whose text contains `text`.
template <class Error = bsp::InputError>
auto refuses(const std::string& text) {
  return ::testing::ThrowsMessage<Error>(HasSubstr(text));
}

}  // namespace support
