#include "bsp/master/output_set.hpp"

#include <algorithm>

#include "bsp/os/resources.hpp"
#include "bsp/wire/declared.hpp"
#include "io/atomic_file.hpp"
#include "io/format.hpp"
#include "io/reclaim.hpp"
#include "io/store/location.hpp"

namespace bsp::master {
namespace {

/// A lent file usually lies in memory, where it would grow until the kernel killed some process.
void require_room_in_memory(const std::filesystem::path& path, MatrixSpec spec, Writers writers) {
  if (writers == Writers::peers_in_parts) throw InputError(path, "is to be a directory of parts, so it needs a path");
  const std::uint64_t bytes = io::dense_bytes(spec.shape, path, spec.type);
  if (const std::uint64_t memory = os::usable_resources().memory; bytes > memory) {
    throw InputError(fmt::format("a result of {} x {} takes {} MiB, and this host has {} MiB; give it a path",
                                 spec.shape.rows, spec.shape.cols, bytes >> 20, memory >> 20));
  }
}

}  // namespace

/// It also removes what a killed job has left beside `path`.
void OutputSet::claim(const std::filesystem::path& path, const io::WriteOptions& options) const {
  const auto file_of = [](const std::filesystem::path& output) {
    return io::final_target(io::split_after_extension(output).path);
  };
  for (const Output& other : outputs_) {
    if (file_of(other.path) == file_of(path))
      throw InputError(io::split_after_extension(path).path, "is given for two outputs");
  }
  if (!options.descriptor && !io::is_url(path)) io::reclaim_all(file_of(path).parent_path(), io::partial_prefix);
}

void OutputSet::add_sorted(const detail::Tag& tag, const std::filesystem::path& path, const SortedFormat& format,
                           const io::WriteOptions& options) {
  claim(path, options);
  auto file = make_sorted_output(path, format, options, budget_);
  wire::declare(specs_, tag, "output");
  outputs_.push_back({path, std::move(file), options.descriptor.has_value()});
}

void OutputSet::add_matrix(const detail::Tag& tag, const std::filesystem::path& path, MatrixSpec spec, Writers writers,
                           const io::WriteOptions& options) {
  claim(path, options);
  if (options.descriptor) require_room_in_memory(path, spec, writers);
  auto file = make_matrix_output(path, spec, writers, options);
  wire::OutputSpec& declared = wire::declare(specs_, tag, "output");
  declared.shape = spec.shape;
  declared.type = spec.type;
  outputs_.push_back({path, std::move(file), options.descriptor.has_value()});
}

void OutputSet::set_budget(std::uint64_t bytes, std::filesystem::path scratch_dir) {
  budget_ = {.bytes_left = bytes, .scratch_dir = std::move(scratch_dir)};
}

void OutputSet::start_attempt() {
  for (std::size_t output = 0; output < outputs_.size(); ++output) outputs_[output].file->start_attempt(specs_[output]);
}

void OutputSet::accept(std::size_t output, int from, int round, const detail::Packet& packet) {
  outputs_.at(output).file->accept(from, round, packet);
}

void OutputSet::roll_back(int round) {
  for (const Output& output : outputs_) output.file->roll_back(round);
}

bool OutputSet::holds_blocks() const {
  return std::ranges::any_of(outputs_, [](const Output& output) { return output.file->holds_blocks(); });
}

void OutputSet::finish() {
  for (const Output& output : outputs_) output.file->finish();
}

io::Matrix OutputSet::read(const detail::Tag& tag, const io::ReadOptions& options) {
  return mapped_.emplace_back(outputs_[wire::find_declared(specs_, tag, "output", "add_output")].file->read(options));
}

void OutputSet::publish() {
  // A disk reports its trouble at the sync, so no file is renamed until all have passed it.
  for (const Output& output : outputs_) output.file->sync();
  for (std::size_t output = 0; output < outputs_.size(); ++output) {
    outputs_[output].file->publish();
    if (!outputs_[output].is_lent) published_[specs_[output].declared.name] = outputs_[output].path;
  }
}

}  // namespace bsp::master
