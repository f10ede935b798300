// bsp::Peer: inputs and outputs.
#include <algorithm>

#include <bsp/core/convert.hpp>
#include <bsp/peer.hpp>

#include "bsp/memory_plan.hpp"
#include "bsp/peer/peer_state.hpp"
#include "bsp/wire/declared.hpp"
#include "io/coverage.hpp"
#include "io/dense_file.hpp"

namespace bsp {
namespace {

std::size_t find_input(const detail::PeerState& state, const detail::Tag& tag) {
  return wire::find_declared(state.spec.inputs, tag, "input", "add_input");
}

std::size_t find_output(const detail::PeerState& state, const detail::Tag& tag) {
  return wire::find_declared(state.spec.outputs, tag, "output", "add_output");
}

peer::InputSplit& split_of(detail::PeerState& state, const detail::Tag& tag) {
  return state.split(find_input(state, tag));
}

detail::Packet pack_block(Block block, ElementType type, const detail::Bytes& entries) {
  if (type != ElementType::f64) return detail::pack(wire::TypedBlockWrite{block, entries});
  const std::span doubles(reinterpret_cast<const double*>(entries.data()), entries.size() / sizeof(double));
  return detail::pack(wire::BlockWrite{block, {entries.storage(), doubles}});
}

}  // namespace

const detail::RawRecord* Peer::next_record(const detail::Tag& tag) {
  const detail::RawRecord* record = split_of(*state_, tag).next();
  if (record != nullptr) ++state_->tallies.records_read;
  return record;
}

void Peer::reject_record(const detail::Tag& tag, const char* cause) {
  throw InputError(split_of(*state_, tag).place(), cause);
}

bool Peer::read_next(const LineInput& input, std::string& line) {
  const detail::RawRecord* record = next_record(input.tag());
  if (record != nullptr) line = record->line.value_or("");
  return record != nullptr;
}

std::vector<TextSplit> Peer::texts(const LineInput& input) { return split_of(*state_, input.tag()).texts(); }

void Peer::reopen_input(const detail::Tag& tag) { split_of(*state_, tag).reopen(); }

void Peer::partition_input(const detail::Tag& tag, const std::function<std::optional<int>(Writer&, Writer&)>& next) {
  if (state_->loop.entered) throw MisuseError("partition() belongs before the rounds() loop");
  reopen_input(tag);
  const std::int64_t records_read = state_->tallies.records_read;
  constexpr auto call = peer::Purpose::Call::partition;
  // The receiver counts a block against its budget only if it is not tiny.
  const std::size_t block_bytes =
      std::clamp<std::uint64_t>(MemoryPlan(memory()).outbox / count_, 8 << 10, peer::Outbox::packet_bytes);
  std::vector<Writer> blocks(count_);
  const auto send_block = [&](int to) {
    state_->communicate([&] { state_->exchange.add(call, to, blocks[to].take()); });
  };
  Writer key(Writer::Arrays::copied);
  Writer value(Writer::Arrays::copied);
  std::vector<std::byte> record;
  bool has_sent = false;
  try {
    for (; const auto to = next(key, value); key.clear(), value.clear(), record.clear()) {
      io::rows::append_record(record, {key.bytes(), value.bytes()});
      blocks[*to].write_bytes(record.data(), record.size());
      if (blocks[*to].weight() < block_bytes) continue;
      has_sent = true;
      send_block(*to);
    }
  } catch (...) {
    // The blocks that have left would be taken for part of the next collective.
    if (has_sent) state_->broken = std::current_exception();
    throw;
  }
  state_->tallies.records_read = records_read;  // The app has seen none of them yet.

  for (int to = 0; to < count_; ++to) {
    if (blocks[to].weight() != 0) send_block(to);
  }
  std::vector<detail::Bytes> owned;
  state_->communicate([&] {
    for (transport::Delivery& delivery : state_->meet({call, 0, tag.hash}))
      owned.push_back(std::move(delivery.packet.body));
  });
  split_of(*state_, tag).replace(std::move(owned));
}

io::Matrix Peer::matrix(const MatrixInput& input) {
  const std::size_t number = find_input(*state_, input.tag());
  auto& matrix = state_->matrices[number];
  if (!matrix) matrix = state_->opener.open_matrix(state_->spec.inputs[number].files.front());
  return *matrix;
}

void Peer::write_record(const detail::Tag& tag, detail::KeyLess less, std::size_t key_bytes) {
  constexpr std::uint64_t longest_run = std::uint64_t{16} << 20;
  const std::size_t output = find_output(*state_, tag);
  if (state_->is_repeating()) return;
  state_->tallies.bytes_written += static_cast<std::int64_t>(record_.bytes().size());
  peer::RunBuilder& run = state_->runs[output];
  run.add({record_.bytes().first(key_bytes), record_.bytes().subspan(key_bytes)}, less);
  ++state_->tallies.records_written;
  if (run.bytes() >= std::min(longest_run, MemoryPlan(memory()).open_runs / state_->runs.size()))
    state_->send_run(output);
}

void Peer::write(const MatrixOutput& output, Block block, const Array<double>& values) {
  write_entries(output, block, ElementType::f64, detail::as_bytes(values));
}

void Peer::write_entries(const MatrixOutput& output, Block block, ElementType type, detail::Bytes entries) {
  const std::size_t number = find_output(*state_, output.tag());
  const wire::OutputSpec& declared = state_->spec.outputs[number];
  const auto refuse = [&](const std::string& problem) {
    throw MisuseError(fmt::format("output \"{}\": {}", output.name(), problem));
  };
  if (const auto problem = io::misfit(block, entries.size() / size_of(type), declared.shape)) refuse(*problem);
  if (state_->is_repeating()) return;
  if (type != declared.type) {
    const ConstMatrixRef given(entries.data(), type, block.rows.size(), block.cols.size());
    if (const auto problem = io::find_misfit_value(block, given, declared.type)) refuse(*problem);
    if (const auto loss = find_loss(given, declared.type))
      refuse(fmt::format("the integer {} would be rounded in {}", loss->value, name_of(declared.type)));
    Buffer<std::byte> converted = allocate_block(output, block, declared.type);
    convert(given, {converted.data(), declared.type, given.rows, given.cols});
    entries = converted.freeze();
  }
  state_->tallies.bytes_written += static_cast<std::int64_t>(entries.size());
  if (block.cols.begin == 0) state_->tallies.records_written += static_cast<std::int64_t>(block.rows.size());
  debug("writing {} of {}", io::describe(block), output.name());
  if (declared.parts_directory.empty())
    return state_->send_to_master(wire::Kind::output, number, pack_block(block, declared.type, entries));
  state_->part(number).write(block, entries);
  state_->send_to_master(wire::Kind::output, number, detail::pack(wire::BlockWrite{block, {}}));
}

Buffer<std::byte> Peer::allocate_block(const MatrixOutput& output, Block block, ElementType type) {
  constexpr std::size_t page = io::DenseFile::direct_alignment;
  const wire::OutputSpec& declared = state_->spec.outputs[find_output(*state_, output.tag())];
  const std::size_t size = size_of(type);
  const bool may_go_direct = type == declared.type && block.cols.size() == declared.shape.cols;
  // Shared memory starts on a page, so this lead puts the block where the master can write it without a copy.
  const std::size_t lead =
      may_go_direct ? (declared.data_offset + block.rows.begin * block.cols.size() * size) % page : 0;
  Buffer<std::byte> memory = allocate_bytes(lead / size + block.size(), size);
  const auto bytes = std::span(memory).subspan(lead);
  return {memory.freeze().storage(), bytes};
}

const std::vector<Block>& Peer::missing(const MatrixOutput& output) const {
  return state_->spec.outputs[find_output(*state_, output.tag())].missing;
}

}  // namespace bsp
