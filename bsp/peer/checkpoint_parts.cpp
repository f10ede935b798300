#include "bsp/peer/checkpoint_parts.hpp"

#include "bsp/checkpoint/contents.hpp"
#include "io/leftover.hpp"
#include "io/mapped_file.hpp"

namespace bsp::peer {

bool CheckpointParts::sees_folder() const {
  const std::string& landmark = assignment_->spec.checkpoints.landmark;
  std::error_code error;
  return landmark.empty() || std::filesystem::exists(landmark, error);
}

checkpoint::Seal CheckpointParts::write(int round, const std::function<void(checkpoint::EntryWriter&)>& fill) const {
  const wire::Checkpoints& place = assignment_->spec.checkpoints;
  const auto path = checkpoint::part_path(place.directory, round, place.attempt, assignment_->index);
  const bool is_sent = !sees_folder();
  const std::filesystem::path local = is_sent ? job_directory_ / path.filename() : path;
  checkpoint::EntryWriter file(local);
  fill(file);
  if (!is_sent) return file.sync();
  const io::Leftover leftover(local);
  master_->write(path, io::MappedFile(local).bytes());
  return file.seal();
}

std::filesystem::path CheckpointParts::path_to_restore() const {
  const wire::Checkpoints& place = assignment_->spec.checkpoints;
  return checkpoint::part_path(place.directory, place.round, place.written_by, assignment_->index);
}

checkpoint::EntryReader CheckpointParts::read() const {
  if (sees_folder()) return checkpoint::EntryReader(path_to_restore());
  const std::uint64_t size = assignment_->spec.checkpoints.parts.at(assignment_->index).bytes;
  const io::File copy = io::File::scratch(assignment_->settings.scratch_dir);
  copy.resize(size);
  const auto mapping = std::make_shared<io::Mapping>(copy, io::Mapping::Access::write);
  master_->read({path_to_restore(), size}, 0, mapping->writable());
  return checkpoint::EntryReader(detail::Bytes::view_of(mapping, mapping->bytes()));
}

}  // namespace bsp::peer
