#include "bsp/checkpoint/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include <bsp/error.hpp>

#include "io/atomic_file.hpp"
#include "io/reclaim.hpp"

namespace bsp::checkpoint {

namespace fs = std::filesystem;

namespace {

/// The 7 of round-7.manifest.
std::optional<int> round_of(const fs::path& file) {
  constexpr std::string_view prefix = "round-";
  const std::string name = file.filename();
  int round = 0;
  if (!name.starts_with(prefix) ||
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), round).ec != std::errc{}) {
    return std::nullopt;
  }
  return round;
}

}  // namespace

Store::Store(const fs::path& parent) : path_(fs::absolute(parent) / "bsp-checkpoint") {
  std::error_code error;
  fs::path existing = path_;
  while (existing.has_relative_path() && !fs::exists(existing, error)) existing = existing.parent_path();
  fs::create_directories(parent, error);
  if (error) throw InputError(parent, "cannot make the folder for checkpoints: " + error.message());
  io::hold_directory(path_, S_IRWXU);
  // A checkpoint would be lost with a folder whose own name is not on disk.
  for (fs::path made = path_; made != existing; made = made.parent_path()) io::sync_directory(made.parent_path());
  lock_ = io::Descriptor(::open((path_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock_) throw InputError(path_, "cannot write: " + io::errno_text());
  // Some parallel file systems have no locks, and a job must still run there.
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(parent, "another job is using it; give each job its own --checkpoint-dir");
  }
}

Store::~Store() {
  std::error_code ignored;
  if (fs::exists(path_, ignored) && !holds_work()) fs::remove_all(path_, ignored);
}

bool Store::holds_work() const {
  std::error_code missing;
  return !rounds().empty() || (fs::file_size(journal_path(), missing) > 0 && !missing);
}

std::optional<Identity> Store::identity() const {
  EntryReader file(path_ / "job");
  return read_value<Identity>(file);
}

void Store::set_identity(const Identity& identity) const { publish(path_ / "job", detail::flatten(identity)); }

void Store::commit(const Manifest& manifest) const {
  io::sync_directory(path_);
  publish(manifest_path(manifest.round), detail::flatten(manifest));
  std::vector<int> kept = rounds();
  kept.resize(std::min<std::size_t>(kept.size(), 2));
  keep_only(kept);
}

Manifest Store::latest_whole(std::uint64_t journal_bytes, const std::function<void(int)>& on_damage) const {
  std::vector<int> kept = rounds();
  Manifest found;
  for (; !kept.empty(); kept.erase(kept.begin())) {
    EntryReader file(manifest_path(kept.front()));
    const auto manifest = read_value<Manifest>(file);
    if (manifest && manifest->round == kept.front() && manifest->journal_bytes <= journal_bytes &&
        is_whole(*manifest)) {
      found = *manifest;
      break;
    }
    on_damage(kept.front());
  }
  keep_only(kept);
  return found;
}

void Store::clear() const {
  fs::remove(path_ / "job");  // First, since without it the rest means nothing.
  fs::remove(journal_path());
  keep_only({});
}

std::vector<int> Store::rounds() const {
  std::vector<int> found;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(path_, error)) {
    if (const auto round = round_of(entry); round && entry.path() == manifest_path(*round)) found.push_back(*round);
  }
  std::ranges::sort(found, std::greater{});
  return found;
}

fs::path Store::manifest_path(int round) const { return path_ / fmt::format("round-{}.manifest", round); }

bool Store::is_whole(const Manifest& manifest) const {
  for (int peer = 0; peer < std::ssize(manifest.parts); ++peer) {
    EntryReader part(part_path(path_, manifest.round, manifest.attempt, peer));
    while (part.next()) {
    }
    if (part.seal() != manifest.parts[peer]) return false;
  }
  return true;
}

void Store::publish(const fs::path& path, const detail::Bytes& entry) const {
  const fs::path draft = path_ / "draft";
  EntryWriter file(draft);
  file.append(entry);
  file.sync();
  fs::rename(draft, path);
  io::sync_directory(path_);
}

void Store::keep_only(std::span<const int> kept) const {
  const auto is_dropped = [&](int round) { return std::ranges::find(kept, round) == kept.end(); };
  for (const int round : rounds()) {
    if (is_dropped(round)) fs::remove(manifest_path(round));
  }
  for (const auto& entry : fs::directory_iterator(path_)) {
    if (const auto round = round_of(entry); round && is_dropped(*round)) fs::remove(entry);
  }
}

}  // namespace bsp::checkpoint
