// What this process may really use, once affinity masks and cgroups have had their say.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace bsp::os {

struct CgroupLimits {
  std::optional<double> cores;
  std::optional<std::uint64_t> memory;
};

/// The tightest limits on the way from this process's cgroups up to the root, in version 1 or 2.
CgroupLimits cgroup_limits(const std::filesystem::path& membership = "/proc/self/cgroup",
                           const std::filesystem::path& mount = "/sys/fs/cgroup");

struct Resources {
  int cores = 1;
  std::uint64_t memory = 0;
};

Resources usable_resources();

/// The processors that this process may run on.
std::vector<int> usable_cpus();

/// How much of the mapping at `address` this process has touched.
std::uint64_t resident_bytes(const void* address);

/// What --memory bounds: this process's anonymous and shared memory that is resident now.
std::uint64_t private_bytes();

/// Has malloc keep freed blocks of up to `bytes` for reuse, and twice that in all. glibc does so by itself only up to
/// 32 MiB. Beyond that it takes fresh pages each time, which the kernel must clear first.
void keep_freed_memory(std::uint64_t bytes);

/// The user's OPENBLAS_NUM_THREADS or OMP_NUM_THREADS.
std::optional<int> threads_from_environment();

/// Each peer's compute threads: `chosen` or the user's OPENBLAS_NUM_THREADS or OMP_NUM_THREADS if there is one, or
/// else its share of `cores`, and at least one.
std::vector<int> share_threads(int cores, int peers, std::optional<int> chosen);

std::string host_name();

}  // namespace bsp::os
