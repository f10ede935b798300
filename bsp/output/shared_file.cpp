#include "bsp/output/shared_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "io/format.hpp"

namespace bsp::output {
namespace {

/// Returns 0 if `path` does not exist.
std::uint32_t file_system_of(const std::filesystem::path& path) {
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 ? static_cast<std::uint32_t>(status.f_type) : 0;
}

}  // namespace

bool SharedFile::can_be_shared(const std::filesystem::path& path) {
  constexpr std::uint32_t xfs = 0x58465342;
  constexpr std::uint32_t zfs = 0x2fc12fc1;
  constexpr std::uint32_t ceph = 0x00c36400;
  constexpr std::uint32_t gpfs = 0x47504653;
  constexpr std::uint32_t lustre = 0x0bd00bd0;
  // Others, such as SMB and all that FUSE mounts, may write back whole pages or whole files.
  constexpr std::array<std::uint32_t, 10> coherent{EXT4_SUPER_MAGIC,
                                                   BTRFS_SUPER_MAGIC,
                                                   TMPFS_MAGIC,
                                                   OVERLAYFS_SUPER_MAGIC,
                                                   NFS_SUPER_MAGIC,
                                                   xfs,
                                                   zfs,
                                                   ceph,
                                                   gpfs,
                                                   lustre};
  return std::ranges::count(coherent, file_system_of(path)) != 0;
}

// The cache of an NFS client would write back whole pages, with stale copies of its neighbours' bytes. With O_DIRECT
// it has no cache, and unlike a local file system it asks for no alignment.
SharedFile::SharedFile(const std::filesystem::path& path, io::MatrixSpec spec, std::uint64_t data_offset)
    : file_(io::Descriptor(
                ::open(path.c_str(), O_RDWR | O_CLOEXEC | (file_system_of(path) == NFS_SUPER_MAGIC ? O_DIRECT : 0))),
            path),
      spec_(spec),
      data_offset_(data_offset) {
  if (file_.fd() < 0) io::throw_errno("cannot write " + path.string());
}

void SharedFile::write(io::Block block, std::span<const std::byte> entries) const {
  for_each_run(spec_, block, entries,
               [&](std::uint64_t offset, auto run) { file_.write_at(data_offset_ + offset, run); });
}

void SharedFile::sync() const {
  if (::fdatasync(file_.fd()) != 0) io::throw_errno("cannot write " + file_.name().string());
}

std::vector<std::byte> SharedFile::read_piece(std::size_t piece) const {
  constexpr std::size_t piece_bytes = io::DenseLayout::piece_bytes;
  std::vector<std::byte> bytes(
      std::min(piece_bytes, io::dense_bytes(spec_.shape, file_.name(), spec_.type) - piece * piece_bytes));
  file_.read_at(data_offset_ + piece * piece_bytes, bytes);
  return bytes;
}

}  // namespace bsp::output
