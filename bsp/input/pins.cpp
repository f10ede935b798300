#include "bsp/input/pins.hpp"

#include <sys/stat.h>

#include <algorithm>

#include <bsp/error.hpp>

#include "io/file_set.hpp"

namespace bsp::input {

FileIdentity identify(const io::File& file) {
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
  };
  struct stat status{};
  if (::fstat(file.fd(), &status) != 0) io::throw_errno("cannot examine " + file.name().string());
  return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size), nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim)};
}

Pins::Identities Pins::identify_all(const std::filesystem::path& path) {
  Identities identities;
  std::error_code error;
  for (const io::Object& file : io::FileSet({path, "", std::filesystem::is_directory(path, error)}).all_files())
    identities[std::filesystem::path(file.path).lexically_relative(path)] = identify(io::File::open(file.path));
  return identities;
}

void Pins::add(const std::filesystem::path& path) {
  inputs_.push_back({path, std::filesystem::absolute(path), identify_all(path)});
}

void Pins::require_unchanged() const {
  for (const auto& [name, absolute, then] : inputs_) {
    Identities now;
    try {
      now = identify_all(absolute);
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
