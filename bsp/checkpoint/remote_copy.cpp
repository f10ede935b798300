#include "bsp/checkpoint/remote_copy.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include <bsp/error.hpp>

#include "io/checksum.hpp"
#include "io/mapped_file.hpp"
#include "io/reclaim.hpp"
#include "io/store/file_upload.hpp"
#include "io/workers.hpp"

namespace bsp::checkpoint {
namespace {

constexpr const char* mark_name = "owner";
constexpr std::size_t most_bytes_in_a_request = std::size_t{64} << 20;

std::string segment_at(std::uint64_t offset) { return fmt::format("journal-{:020}", offset); }
bool is_segment(const std::string& name) { return name.starts_with("journal-"); }
bool is_manifest(const std::string& name) { return name.ends_with(".manifest"); }
bool is_part(const std::string& name) { return name.starts_with("round-") && !is_manifest(name); }

void download(io::Store& store, const io::Object& object, const std::filesystem::path& path, std::uint64_t offset) {
  const io::File file(io::Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)), path);
  if (file.fd() < 0) io::throw_errno("cannot write " + path.string());
  constexpr std::uint64_t piece_bytes = io::WritableStore::usual_part_bytes;
  io::run_tasks(4, (object.size + piece_bytes - 1) / piece_bytes, [&](std::size_t piece) {
    std::vector<std::byte> bytes(std::min(piece_bytes, object.size - piece * piece_bytes));
    store.read(object, piece * piece_bytes, bytes);
    file.write_at(offset + piece * piece_bytes, bytes);
  });
}

}  // namespace

RemoteCopy::RemoteCopy(const std::filesystem::path& url, std::filesystem::path folder)
    : store_(io::writable_store_for(url)), url_(url / folder.filename()), folder_(std::move(folder)) {
  for (io::Object& object : store_->list(url_ / "")) {
    const std::string name = object.path.substr(url_.native().size() + 1);
    const bool is_ours = name == "job" || name.starts_with("round-") || is_segment(name);
    if (is_ours && name.find('/') == std::string::npos) stored_[name] = std::move(object);
  }
}

bool RemoteCopy::holds_work() const {
  return std::ranges::any_of(stored_,
                             [](const auto& file) { return is_manifest(file.first) || is_segment(file.first); });
}

void RemoteCopy::restore() {
  struct Piece {
    const io::Object* object;
    std::filesystem::path path;
    std::uint64_t offset;
  };
  std::vector<Piece> pieces;
  for (const auto& [name, object] : stored_) {
    if (!is_segment(name)) pieces.push_back({&object, folder_ / name, 0});
    if (name != segment_at(journal_bytes_)) continue;  // Segments after a gap are of no use.
    pieces.push_back({&object, folder_ / "journal", journal_bytes_});
    journal_bytes_ += object.size;
  }
  io::run_tasks(io::requests_at_once / 2, pieces.size(), [&](std::size_t task) {
    download(*store_, *pieces[task].object, pieces[task].path, pieces[task].offset);
  });
}

void RemoteCopy::cut_journal(std::uint64_t bytes) {
  for (const auto& [name, object] : stored_ | std::views::reverse) {
    if (journal_bytes_ > bytes && name == segment_at(journal_bytes_ - object.size)) journal_bytes_ -= object.size;
  }
}

void RemoteCopy::require_ownership() {
  const bool is_first = mark_.empty();
  if (is_first) store_->put(url_ / mark_name, io::bytes_of(fmt::to_string(io::random_number())));
  const std::string found = store_->find(url_ / mark_name).value_or(io::Object{}).version;
  if (is_first) mark_ = found;
  if (found != mark_)
    throw InputError(url_.parent_path(), "another job is using it; give each job its own --checkpoint-dir");
}

void RemoteCopy::save(std::uint64_t journal_bytes) {
  require_ownership();
  std::vector<std::string> parts;
  std::vector<std::string> small;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    if (name == "job" || is_manifest(name)) small.push_back(name);
  }
  std::ranges::sort(small);
  // Peers may be writing the parts of the next checkpoint, so only those whose manifest exists are whole.
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    const bool is_whole =
        std::ranges::binary_search(small, name.substr(0, name.find_first_not_of("0123456789", 6)) + ".manifest");
    if (is_part(name) && is_whole && !stored_.contains(name)) parts.push_back(name);
  }
  // What is left of a job that was rolled back or cleared must go first, or it could pass for this job's.
  for (const auto& [name, object] : std::map(stored_)) {
    const bool is_overwritten = name == segment_at(journal_bytes_) && journal_bytes > journal_bytes_;
    if (is_segment(name) ? name >= segment_at(journal_bytes_) && !is_overwritten : small.empty()) remove(name);
  }
  io::run_tasks(io::requests_at_once / 2, parts.size(), [&](std::size_t task) { upload(parts[task]); });
  for (const std::string& name : parts) stored_[name];
  save_journal(journal_bytes);
  for (const std::string& name : small) {
    const std::uint64_t sum = io::checksum(io::MappedFile(folder_ / name).bytes());
    if (!stored_.contains(name) || checksums_[name] != sum) upload(name);
    stored_[name];
    checksums_[name] = sum;
  }
  for (const auto& [name, object] : std::map(stored_)) {
    if (!is_segment(name) && !std::filesystem::exists(folder_ / name)) remove(name);
  }
}

void RemoteCopy::save_journal(std::uint64_t bytes) {
  if (bytes == journal_bytes_) return;
  const io::MappedFile journal(folder_ / "journal");
  const std::uint64_t first = journal_bytes_;
  const std::size_t count = (bytes - first + most_bytes_in_a_request - 1) / most_bytes_in_a_request;
  for (std::size_t task = 0; task < count; ++task) stored_[segment_at(first + task * most_bytes_in_a_request)];
  io::run_tasks(4, count, [&](std::size_t task) {
    const std::uint64_t offset = first + task * most_bytes_in_a_request;
    store_->put(url_ / segment_at(offset), journal.bytes(offset, std::min(most_bytes_in_a_request, bytes - offset)));
  });
  journal_bytes_ = bytes;
}

void RemoteCopy::upload(const std::string& name) {
  const io::File file = io::File::open(folder_ / name);
  if (file.size() <= most_bytes_in_a_request) return store_->put(url_ / name, io::Mapping(file).bytes());
  io::FileUpload upload(url_ / name, file);
  upload.finish();
  upload.publish();
}

void RemoteCopy::remove(const std::string& name) {
  store_->remove(url_ / name);
  stored_.erase(name);
}

void RemoteCopy::clear() {
  require_ownership();
  // The description of the job comes first in the order of names, and without it the rest means nothing.
  while (!stored_.empty()) remove(std::string(stored_.begin()->first));
  store_->remove(url_ / mark_name);
  mark_.clear();
  journal_bytes_ = 0;
}

}  // namespace bsp::checkpoint
