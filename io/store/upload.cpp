#include "io/store/upload.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <bsp/io/error.hpp>

#include "io/checksum.hpp"
#include "io/mapped_file.hpp"
#include "io/reclaim.hpp"

namespace bsp::io {
namespace {

std::string prefix_of_notes(const WritableStore& store) {
  return fmt::format("bsp-upload-{:08x}-", checksum(bytes_of(store.endpoint())) >> 32);
}

/// A note has a letter that says whether the upload is a draft, then its id on one line, and then its path.
std::string text_of_note(const UploadId& upload, bool is_draft) {
  return fmt::format("{}{}\n{}", is_draft ? 'd' : 'u', upload.id, upload.path);
}

/// Returns false if the store could not be told, so that the note should stay for a later job.
bool undo_noted_upload(WritableStore& store, const std::filesystem::path& note) {
  try {
    const MappedFile file(note);
    const std::string text(file.text());
    const std::size_t line_end = text.find('\n');
    if (line_end == std::string::npos || line_end == 0) return true;
    const UploadId upload{text.substr(line_end + 1), text.substr(1, line_end - 1)};
    if (!upload.id.empty()) store.abort(upload);
    if (text.starts_with('d')) store.remove(upload.path);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

/// The uploads of others are no concern of this job's, so it goes on if it may not list them.
void abort_earlier_uploads(WritableStore& store, const std::string& path) {
  try {
    for (const UploadId& earlier : store.uploads_to(path)) store.abort(earlier);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): begin() will say if the path cannot be written
  }
}

}  // namespace

Upload::Upload(std::shared_ptr<WritableStore> store, const std::string& path, bool is_draft)
    : store_(std::move(store)), is_draft_(is_draft) {
  const std::filesystem::path folder = std::filesystem::temp_directory_path();
  const std::string prefix = prefix_of_notes(*store_);
  reclaim_all(folder, prefix, [&](const std::filesystem::path& note) { return undo_noted_upload(*store_, note); });
  abort_earlier_uploads(*store_, path);
  id_ = store_->begin(path);
  try {
    // Another job may reclaim the note between its making and the lock.
    do {
      const std::filesystem::path name = folder / reclaimable_name(prefix);
      note_.emplace(Descriptor(::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR)), name);
      if (note_->fd() < 0) throw_errno("cannot write " + name.string());
    } while (!hold(note_->fd()));
    note_->write_at(0, bytes_of(text_of_note(id_, is_draft_)));
  } catch (...) {
    store_->abort(id_);
    throw;
  }
}

Upload::~Upload() {
  try {
    if (!is_complete_) store_->abort(id_);
    if (is_draft_) store_->remove(id_.path);
    if (note_) std::filesystem::remove(note_->name());
  } catch (...) {  // NOLINT(bugprone-empty-catch): the note stays, so the next job tries again
  }
}

void Upload::complete(std::span<const std::string> receipts) {
  store_->complete(id_, receipts);
  is_complete_ = true;
}

}  // namespace bsp::io
