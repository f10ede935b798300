#include "bsp/input/pins.hpp"

#include <sys/stat.h>

#include <algorithm>

#include <bsp/error.hpp>

#include "io/file.hpp"
#include "io/input_files.hpp"

namespace bsp::input {

Pins::Identities Pins::identify(const std::filesystem::path& path) {
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
  };
  Identities identities;
  for (const auto& name : io::input_files(path)) {
    // Opening a file makes NFS fetch its attributes anew, which a plain stat() does not.
    const io::File file = io::File::open(name);
    struct stat status{};
    if (::fstat(file.fd(), &status) != 0) io::throw_errno("cannot examine " + name.string());
    identities[name.filename()] = {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
                                   nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
  }
  return identities;
}

void Pins::add(const std::filesystem::path& path) {
  inputs_.push_back({path, std::filesystem::absolute(path), identify(path)});
}

void Pins::require_unchanged() const {
  for (const auto& [name, absolute, then] : inputs_) {
    Identities now;
    try {
      now = identify(absolute);
    } catch (const InputError& error) {
      throw InputError(name, std::string("has changed while the job ran: ") + error.what());
    }
    const auto [old_file, new_file] = std::ranges::mismatch(then, now);
    if (old_file == then.end() && new_file == now.end()) continue;
    const bool is_added = old_file == then.end() || (new_file != now.end() && new_file->first < old_file->first);
    const std::filesystem::path& file = (is_added ? new_file : old_file)->first;
    throw InputError(std::filesystem::is_directory(absolute) ? name / file : name,
                     "has changed while the job ran, so no result was written");
  }
}

}  // namespace bsp::input
