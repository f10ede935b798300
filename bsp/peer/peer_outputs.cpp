#include "bsp/peer/peer_outputs.hpp"

#include <algorithm>
#include <bit>

#include <bsp/core/convert.hpp>

#include "bsp/wire/declared.hpp"
#include "io/coverage.hpp"
#include "io/dense_file.hpp"

namespace bsp::peer {
namespace {

/// Returns the size at which a run goes to the master. The share must hold the run that is being built and those that
/// are on their way. Their buffers grow in powers of two, so a run stops just short of one.
std::uint64_t longest_run(std::uint64_t share, std::size_t outputs) {
  constexpr std::uint64_t longest_useful = std::uint64_t{16} << 20;
  const std::uint64_t buffer = std::bit_floor(std::min(longest_useful, share / 2 / std::max<std::size_t>(outputs, 1)));
  return buffer - buffer / 16;
}

[[noreturn]] void refuse(const detail::Tag& output, const std::string& problem) {
  throw MisuseError(fmt::format("output \"{}\": {}", output.name, problem));
}

detail::Packet pack_block(Block block, ElementType type, const detail::Bytes& entries) {
  if (type != ElementType::f64) return detail::pack(wire::TypedBlockWrite{block, entries});
  const std::span doubles(reinterpret_cast<const double*>(entries.data()), entries.size() / sizeof(double));
  return detail::pack(wire::BlockWrite{block, {entries.storage(), doubles}});
}

}  // namespace

PeerOutputs::PeerOutputs(const Assignment& assignment, Communicator& communicator, Metrics& metrics)
    : assignment_(assignment),
      specs_(assignment.spec.outputs),
      communicator_(communicator),
      tallies_(metrics.tallies()),
      longest_run_(longest_run(assignment.memory.open_runs, specs_.size())),
      is_dropping_(assignment.spec.checkpoints.round != 0),
      runs_(specs_.size()),
      own_writers_(specs_.size()) {}

std::size_t PeerOutputs::find(const detail::Tag& tag) const {
  return wire::find_declared(specs_, tag, "output", "add_output");
}

void PeerOutputs::write_record(const detail::Tag& tag, io::Record record, detail::KeyLess less) {
  const std::size_t output = find(tag);
  if (is_dropping_) return;
  tallies_.bytes_written += static_cast<std::int64_t>(record.key.size() + record.value.size());
  ++tallies_.records_written;
  runs_[output].add(record, less);
  if (runs_[output].bytes() >= longest_run_) send_run(output);
}

void PeerOutputs::write_block(const detail::Tag& tag, Block block, ElementType type, detail::Bytes entries) {
  const std::size_t output = find(tag);
  const wire::OutputSpec& spec = specs_[output];
  if (const auto problem = io::find_block_error(block, entries.size() / size_of(type), spec.shape))
    refuse(tag, *problem);
  if (is_dropping_) return;
  if (type != spec.type) entries = converted(tag, block, type, entries);
  tallies_.bytes_written += static_cast<std::int64_t>(entries.size());
  if (block.cols.begin == 0) tallies_.records_written += static_cast<std::int64_t>(block.rows.size());
  if (spec.route.kind == wire::Route::Kind::master)
    return communicator_.send_to_master(wire::Kind::output, output, pack_block(block, spec.type, entries));
  has_begun_parts_ = true;
  own_writer(output).write(block, entries);
}

detail::Bytes PeerOutputs::converted(const detail::Tag& tag, Block block, ElementType type,
                                     const detail::Bytes& entries) {
  const ElementType wanted = spec(tag).type;
  const ConstMatrixRef given(entries.data(), type, block.rows.size(), block.cols.size());
  if (const auto problem = io::find_misfit_value(block, given, wanted)) refuse(tag, *problem);
  if (const auto loss = find_loss(given, wanted))
    refuse(tag, fmt::format("the integer {} would be rounded in {}", loss->value, name_of(wanted)));
  Buffer<std::byte> result = allocate_block(tag, block, wanted);
  convert(given, {result.data(), wanted, given.rows, given.cols});
  return result.freeze();
}

Buffer<std::byte> PeerOutputs::allocate_block(const detail::Tag& tag, Block block, ElementType type) {
  constexpr std::size_t page = io::DenseFile::direct_alignment;
  const wire::OutputSpec& output = spec(tag);
  const std::size_t size = size_of(type);
  if (block.size() > PTRDIFF_MAX / size) throw std::bad_alloc();
  const bool may_go_direct = type == output.type && block.cols.size() == output.shape.cols;
  // Shared memory starts on a page, so this lead gives the block the same alignment in memory as in the file.
  const std::size_t lead =
      may_go_direct ? (output.data_offset + block.rows.begin * block.cols.size() * size) % page : 0;
  Buffer<std::byte> memory = communicator_.allocate(lead + block.size() * size);
  const auto bytes = std::span(memory).subspan(lead);
  return {memory.freeze().storage(), bytes};
}

void PeerOutputs::report(const detail::Tag& tag, detail::Packet value) {
  if (is_dropping_) return;
  Writer labelled;
  labelled.write_bytes(value.body.data(), value.body.size());
  labelled.write(wire::BatchLabel{tag.name_hash, tag.hash, 1});
  value.body = labelled.take().body;
  communicator_.send_to_master(wire::Kind::report, 0, value);
}

void PeerOutputs::flush() {
  for (std::size_t output = 0; output < runs_.size(); ++output) send_run(output);
}

void PeerOutputs::finish() {
  flush();
  for (std::size_t output = 0; output < specs_.size(); ++output) {
    if (specs_[output].route.kind != wire::Route::Kind::master) own_writer(output).finish();
  }
}

void PeerOutputs::send_run(std::size_t output) {
  if (runs_[output].bytes() == 0) return;
  Buffer<std::byte> run = communicator_.allocate(runs_[output].bytes());
  runs_[output].drain_sorted(run);
  communicator_.send_to_master(wire::Kind::output, output, {run.freeze(), {}});
}

OwnWriter& PeerOutputs::own_writer(std::size_t output) {
  const auto make = specs_[output].route.kind == wire::Route::Kind::upload ? make_uploader : make_file_writer;
  if (!own_writers_[output]) own_writers_[output] = make({assignment_, communicator_, output});
  return *own_writers_[output];
}

}  // namespace bsp::peer
