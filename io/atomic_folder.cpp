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

AtomicFolder::AtomicFolder(const std::filesystem::path& path, FolderKind kind)
    : name_(path), kind_(kind), target_(final_target(path.has_filename() || is_url(path) ? path : path.parent_path())) {
  if (is_url(path)) {
    store_ = writable_store_for(path);
    draft_ = target_;
    earlier_marker_ = version_of_marker();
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
    if (!store_ || has_sent_marker_) return;
    // Without a tag, another job's files have the same names as ours, and they count if it has published.
    if (tag_.empty() && version_of_marker() != earlier_marker_) return;
    std::set<std::string> names = list();
    std::erase_if(names, [&](const std::string& name) {
      return tag_.empty() ? !added_.contains(name) : name.find(tag_) == std::string::npos;
    });
    remove_from_store(names);
  } catch (...) {  // NOLINT(bugprone-empty-catch): no marker leads to these files, and the next job removes them
  }
}

std::set<std::string> AtomicFolder::list() const {
  std::set<std::string> names;
  if (store_) {
    for (const Object& object : store_->list(target_ / "")) {
      if (!object.path.ends_with('/')) names.insert(object.path.substr(target_.native().size() + 1));
    }
  } else if (std::filesystem::exists(target_)) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(target_)) {
      if (!entry.is_directory()) names.insert(entry.path().lexically_relative(target_));
    }
  }
  return names;
}

std::string AtomicFolder::version_of_marker() const {
  return store_->find(target_ / kind_.marker).value_or(Object{}).version;
}

void AtomicFolder::require_replaceable() const {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(name_, fmt::format("exists, and is not {} that could be replaced: {}", kind_.description, cause));
  };
  // In a store a reader would find such an object first, and never come to the directory.
  if (store_ ? store_->find(target_).has_value()
             : std::filesystem::exists(target_) && !std::filesystem::is_directory(target_))
    refuse("it is a file");
  const std::set<std::string> names = list();
  for (const std::string& name : names) {
    if (!kind_.is_ours(name, names)) refuse("it holds " + name);
  }
}

std::optional<std::string> AtomicFolder::read_marker() {
  if (!store_) return std::nullopt;
  const std::optional<Object> object = store_->find(target_ / kind_.marker);
  earlier_marker_ = object.value_or(Object{}).version;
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
  if (store_ && version_of_marker() != earlier_marker_)
    throw InputError(name_, "another job has written it at the same time, and may have lost files; write it again");
  if (store_) return;
  require_replaceable();
  std::vector<std::filesystem::path> paths{draft_};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(draft_)) paths.push_back(entry.path());
  run_tasks(requests_at_once, paths.size(), [&](std::size_t task) {
    const Descriptor file(::open(paths[task].c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || (::fsync(file.get()) != 0 && errno != EINVAL)) throw_errno("cannot write " + name_.string());
  });
}

void AtomicFolder::publish(std::string_view marker) {
  if (!store_) {
    publish_text(draft_ / kind_.marker, marker);
    return rename_into_place();
  }
  const std::set<std::string> all = list();
  has_sent_marker_ = true;
  put(kind_.marker, bytes_of(marker));
  std::set<std::string> earlier = all;
  std::erase_if(earlier, [&](const std::string& name) { return added_.contains(name) || !kind_.is_ours(name, all); });
  remove_from_store(earlier);
}

void AtomicFolder::remove_from_store(const std::set<std::string>& names) const {
  const std::vector<std::string> tasks(names.begin(), names.end());
  run_tasks(requests_at_once, tasks.size(), [&](std::size_t task) { store_->remove(target_ / tasks[task]); });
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
