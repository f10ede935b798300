#include "io/atomic_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include <bsp/io/error.hpp>

#include "io/atomic_file.hpp"
#include "io/reclaim.hpp"
#include "io/store/location.hpp"
#include "io/workers.hpp"

namespace bsp::io {

AtomicFolder::AtomicFolder(const std::filesystem::path& path, std::string kind, IsOurs is_ours)
    : name_(path),
      kind_(std::move(kind)),
      is_ours_(std::move(is_ours)),
      target_(final_target(path.has_filename() || is_url(path) ? path : path.parent_path())) {
  if (is_url(path)) {
    store_ = writable_store_for(path);
    draft_ = target_;
    for (const Object& object : list()) earlier_.insert(name_in_folder(object));
    require_replaceable();
    return;
  }
  require_replaceable();
  reclaim_all(target_.parent_path(), partial_prefix);
  hidden_ = target_.parent_path() / reclaimable_name(partial_prefix);
  leftover_.emplace(hidden_, Leftover::Contents::go_with_it);
  if (std::error_code error; !std::filesystem::is_directory(target_.parent_path(), error))
    throw InputError(name_, "cannot write: its directory does not exist");
  held_ = hold_directory(hidden_, ACCESSPERMS);
  draft_ = hidden_ / "draft";
  std::filesystem::create_directory(draft_);
}

AtomicFolder::~AtomicFolder() {
  try {
    if (store_ && !has_sent_marker_) remove_all_but(earlier_);
  } catch (...) {  // NOLINT(bugprone-empty-catch): no marker leads to these files, and the next job removes them
  }
}

std::string AtomicFolder::name_in_folder(const Object& object) const {
  return object.path.substr(draft_.native().size() + 1);
}

void AtomicFolder::require_replaceable() const {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(name_, fmt::format("exists, and is not {} that could be replaced: {}", kind_, cause));
  };
  const auto require_ours = [&](const std::string& name) {
    if (!name.empty() && !name.ends_with('/') && !is_ours_(name)) refuse("it holds " + name);
  };
  std::ranges::for_each(earlier_, require_ours);
  // A reader would find such an object first, and never come to the directory.
  if (store_ && store_->find(target_)) refuse("it is a file");
  if (store_ || !std::filesystem::exists(target_)) return;
  if (!std::filesystem::is_directory(target_)) refuse("it is a file");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(target_)) {
    if (!entry.is_directory()) require_ours(entry.path().lexically_relative(target_));
  }
}

std::optional<std::string> AtomicFolder::read_earlier(const std::string& name) const {
  const std::optional<Object> object = earlier_.contains(name) ? store_->find(draft_ / name) : std::nullopt;
  if (!object) return std::nullopt;
  std::string text(object->size, '\0');
  store_->read(*object, 0, std::as_writable_bytes(std::span(text)));
  return text;
}

void AtomicFolder::put(const std::string& name, std::span<const std::byte> bytes) {
  const std::filesystem::path path = draft_ / name;
  adopt(name);
  if (store_) return store_->put(path, bytes);
  std::filesystem::create_directories(path.parent_path());
  constexpr mode_t everyone = 0666;
  const File file(Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, everyone)), name_ / name);
  if (file.fd() < 0) throw_errno("cannot write " + file.name().string());
  file.write_at(0, bytes);
  ::sync_file_range(file.fd(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void AtomicFolder::adopt(const std::string& name) {
  const std::lock_guard lock(mutex_);
  added_.insert(name);
}

void AtomicFolder::sync() {
  if (store_) return;
  require_replaceable();
  std::vector<std::filesystem::path> paths{draft_};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(draft_)) paths.push_back(entry.path());
  run_tasks(requests_at_once, paths.size(), [&](std::size_t task) {
    const Descriptor file(::open(paths[task].c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || (::fsync(file.get()) != 0 && errno != EINVAL)) throw_errno("cannot write " + name_.string());
  });
}

void AtomicFolder::publish(const std::string& marker, std::string_view text) {
  if (!store_) {
    publish_text(draft_ / marker, text);
    return rename_into_place();
  }
  has_sent_marker_ = true;
  put(marker, bytes_of(text));
  remove_all_but(added_);
}

void AtomicFolder::remove_all_but(const std::set<std::string>& kept) const {
  std::vector<Object> objects = list();
  std::erase_if(objects, [&](const Object& object) {
    return kept.contains(name_in_folder(object)) || !is_ours_(name_in_folder(object));
  });
  run_tasks(requests_at_once, objects.size(), [&](std::size_t task) { store_->remove(objects[task].path); });
}

void AtomicFolder::rename_into_place() {
  if (::renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0)
    return sync_directory(target_.parent_path());
  // Either there is nothing to replace, or the file system cannot swap, as with NFS. The earlier directory then steps
  // aside under a name that nothing cleans up, so that it outlives a crash between the two renames.
  const std::filesystem::path aside = fmt::format("{}.earlier-{:06x}", target_.string(), random_number() >> 40);
  const bool replaces = std::filesystem::exists(target_);
  if (replaces) std::filesystem::rename(target_, aside);
  std::error_code error;
  std::filesystem::rename(draft_, target_, error);
  if (error && replaces) std::filesystem::rename(aside, target_);
  if (error) throw std::system_error(error, "cannot write " + name_.string());
  sync_directory(target_.parent_path());
  if (replaces) std::filesystem::rename(aside, hidden_ / "earlier", error);
}

}  // namespace bsp::io
