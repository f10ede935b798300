#include "bsp/launch/job_directory.hpp"

#include <fcntl.h>

#include "io/reclaim.hpp"

namespace bsp::launch {

namespace {

constexpr std::string_view prefix = "bsp-job-";

/// A cache line for each peer.
constexpr std::size_t slot_bytes = 64;

io::Mapping map_board(const std::filesystem::path& path, int peers) {
  const io::File file(io::Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)), path);
  if (file.fd() < 0) io::throw_errno("cannot open " + path.string());
  if (file.size() < slot_bytes * peers) file.resize(slot_bytes * peers);
  return io::Mapping(file, io::Mapping::Access::write);
}

}  // namespace

JobDirectory::JobDirectory(const std::filesystem::path& parent, std::uint64_t number) {
  constexpr std::size_t longest_parent = 68;  // A socket's path holds 107 bytes.
  std::filesystem::path place = std::filesystem::absolute(parent);
  if (place.native().size() > longest_parent) place = "/tmp";
  path_ = place / io::reclaimable_name(prefix, number);
  held_ = io::hold_directory(path_, S_IRWXU);
  io::reclaim_all(place, prefix);
}

JobDirectory::~JobDirectory() {
  held_ = {};
  io::reclaim(path_);
}

void JobDirectory::remove(const std::filesystem::path& path) {
  if (!path.filename().string().starts_with(prefix)) return;
  // Another peer may be removing it too, and remove_all stops at the first entry that has gone.
  std::error_code error;
  do {
    std::filesystem::remove_all(path, error);
  } while (error == std::errc::no_such_file_or_directory && std::filesystem::exists(path));
}

SuperstepBoard::SuperstepBoard(const std::filesystem::path& job_directory, int peers)
    : mapping_(map_board(job_directory / "supersteps", peers)) {}

std::atomic<std::int64_t>& SuperstepBoard::operator[](int peer) const {
  return *reinterpret_cast<std::atomic<std::int64_t>*>(mapping_.writable().data() + slot_bytes * peer);
}

}  // namespace bsp::launch
