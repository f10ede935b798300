#include "bsp/launch/job_directory.hpp"

#include <fcntl.h>

#include <cstdlib>

#include <bsp/error.hpp>

namespace bsp::launch {
namespace {

constexpr std::string_view prefix = "bsp-job-";
/// A cache line for each peer.
constexpr std::size_t slot_bytes = 64;

io::Mapping map_board(const std::filesystem::path& path, int peers) {
  const io::File file(io::Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)), path);
  if (file.fd() < 0) io::throw_errno("cannot open " + path.string());
  if (file.size() == 0) file.resize(slot_bytes * peers);
  return io::Mapping(file, io::Mapping::Access::write);
}

}  // namespace

JobDirectory::JobDirectory(const std::filesystem::path& parent) {
  constexpr std::size_t longest_parent = 80;  // A socket's path holds 107 bytes.
  std::filesystem::path place = std::filesystem::absolute(parent);
  if (place.native().size() > longest_parent) place = "/tmp";
  std::string name = (place / prefix).string() + "XXXXXX";
  if (::mkdtemp(name.data()) == nullptr)
    throw InputError(place, "cannot make the job's directory: " + io::errno_text());
  path_ = name;
}

void JobDirectory::remove(const std::filesystem::path& path) {
  if (!path.filename().string().starts_with(prefix)) return;
  // Another peer may be removing it too, and remove_all stops at the first entry that has gone.
  std::error_code error;
  do {
    std::filesystem::remove_all(path, error);
  } while (error == std::errc::no_such_file_or_directory && std::filesystem::exists(path));
}

std::string local_endpoint(const std::filesystem::path& job_directory, const std::string& name, bool tcp) {
  return tcp ? "tcp://127.0.0.1:*" : "ipc://" + (job_directory / name).string();
}

SuperstepBoard::SuperstepBoard(const std::filesystem::path& job_directory, int peers)
    : mapping_(map_board(job_directory / "supersteps", peers)) {}

std::atomic<std::int64_t>& SuperstepBoard::operator[](int peer) const {
  return *reinterpret_cast<std::atomic<std::int64_t>*>(mapping_.writable().data() + slot_bytes * peer);
}

}  // namespace bsp::launch
