#include "bsp/os/resources.hpp"

#include <malloc.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include <bsp/io/shape.hpp>

namespace bsp::os {
namespace {

template <class T>
void tighten(std::optional<T>& limit, T value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

/// A file that is absent or says "max" leaves its number at zero.
void read_limits(const std::filesystem::path& group, CgroupLimits& limits) {
  double quota = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  if (period > 0) tighten(limits.cores, quota / period);
  std::uint64_t memory = 0;
  std::ifstream(group / "memory.max") >> memory;
  std::ifstream(group / "memory.limit_in_bytes") >> memory;
  tighten(limits.memory, memory);
  // Past this limit a process is not killed, but it is throttled until it all but stands still.
  std::uint64_t high = 0;
  std::ifstream(group / "memory.high") >> high;
  tighten(limits.memory, high);
}

}  // namespace

CgroupLimits cgroup_limits(const std::filesystem::path& membership, const std::filesystem::path& mount) {
  CgroupLimits limits;
  std::ifstream lines(membership);
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    const std::string listed = "," + controllers + ",";
    if (!controllers.empty() && controllers != "memory" && listed.find(",cpu,") == std::string::npos) continue;
    std::filesystem::path group = mount / controllers;
    read_limits(group, limits);
    for (const auto& part : std::filesystem::path(path).relative_path()) read_limits(group /= part, limits);
  }
  return limits;
}

std::optional<int> threads_from_environment() {
  for (const char* name : {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* value = std::getenv(name);
    const long threads = value == nullptr ? 0 : std::strtol(value, nullptr, 10);
    if (threads > 0) return static_cast<int>(threads);
  }
  return std::nullopt;
}

std::vector<int> usable_cpus() {
  std::array<cpu_set_t, 8> mask{};
  ::sched_getaffinity(0, sizeof mask, mask.data());
  std::vector<int> cpus;
  for (int cpu = 0; cpu < static_cast<int>(8 * sizeof mask); ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

std::uint64_t resident_bytes(const void* address) {
  std::ifstream maps("/proc/self/smaps");
  bool inside = false;
  for (std::string line; std::getline(maps, line);) {
    if (inside && line.starts_with("Rss:")) return 1024 * std::strtoull(line.c_str() + 4, nullptr, 10);
    char* rest = nullptr;
    const auto wanted = reinterpret_cast<std::uintptr_t>(address);
    const std::uintptr_t begin = std::strtoull(line.c_str(), &rest, 16);
    if (*rest == '-') inside = begin <= wanted && wanted < std::strtoull(rest + 1, nullptr, 16);
  }
  return 0;
}

std::uint64_t private_bytes() {
  std::ifstream status("/proc/self/status");
  std::uint64_t total = 0;
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("RssAnon:") || line.starts_with("RssShmem:"))
      total += 1024 * std::strtoull(&line[line.find(':') + 1], nullptr, 10);
  }
  return total;
}

Resources usable_resources() {
  const auto cores = static_cast<double>(std::max<std::size_t>(1, usable_cpus().size()));
  const auto memory = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  const CgroupLimits limits = cgroup_limits();
  return {static_cast<int>(std::min(cores, std::ceil(limits.cores.value_or(cores)))),
          std::min(memory, limits.memory.value_or(memory))};
}

std::vector<int> share_threads(int cores, int peers, std::optional<int> chosen) {
  if (!chosen) chosen = threads_from_environment();
  std::vector<int> threads(peers);
  for (int peer = 0; peer < peers; ++peer) {
    threads[peer] = chosen.value_or(std::max(1, static_cast<int>(io::split(cores, peers, peer).size())));
  }
  return threads;
}

void keep_freed_memory(std::uint64_t bytes) {
  const auto threshold = static_cast<int>(std::clamp<std::uint64_t>(bytes + bytes / 16, 32 << 20, INT_MAX / 2));
  ::mallopt(M_MMAP_THRESHOLD, threshold);
  ::mallopt(M_TRIM_THRESHOLD, 2 * threshold);
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace bsp::os
