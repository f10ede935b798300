// The calls of bsp::Peer and bsp::Rounds that are not templates. Each checks its arguments and hands the work to one of
// the parts of PeerState.
#include <algorithm>

#include <bsp/peer.hpp>

#include "bsp/console.hpp"
#include "bsp/peer/peer_state.hpp"
#include "bsp/wire/declared.hpp"
#include "io/coverage.hpp"
#include "io/mapping.hpp"

namespace bsp {

Peer::Peer(detail::PeerState& state)
    : Collectives(state.communicator().world()), state_(&state), world_(state.communicator().world()) {}

std::int64_t Peer::superstep() const { return state_->communicator().superstep(); }
std::string Peer::name(int peer) const { return fmt::format("{}:{}", host(peer), peer); }
const std::string& Peer::host(int peer) const {
  return state_->assignment().spec.addresses[checked_member(peer, "asked about")].host;
}
const std::vector<int>& Peer::local_peers() const { return state_->assignment().local_peers; }
int Peer::local_index() const {
  return static_cast<int>(std::ranges::find(local_peers(), index()) - local_peers().begin());
}
int Peer::threads() const { return state_->assignment().spec.threads[index()]; }
std::uint64_t Peer::memory() const { return state_->assignment().spec.memory; }
std::uint64_t Peer::working_memory() const { return state_->assignment().memory.working; }
const Config& Peer::config() const { return state_->assignment().config; }

// Messages.

detail::OpenChannel& Peer::open_channel(int to, const detail::Tag& tag) {
  if (to < 0 || to >= count()) checked_member(to, fmt::format("send() on channel \"{}\" to", tag.name));
  return state_->communicator().open_channel(tag);
}

void Peer::make_room_in_lane(int to, const detail::Tag& tag) { state_->communicator().make_room_in_lane(to, tag); }

const std::shared_ptr<detail::Workspace>& Peer::workspace() const { return state_->communicator().workspace(); }

void Peer::sync() {
  state_->end_superstep();
  debug("sync() delivered {} messages", message_count());
}

std::shared_ptr<const detail::Mail> Peer::mail(const detail::Tag& tag) const {
  return state_->communicator().inbox().find(tag, "channel");
}

void Peer::take_mail(const detail::Tag& tag, const std::function<void(std::shared_ptr<const detail::Mail>)>& visit) {
  for (detail::Batch& batch : state_->communicator().take_messages(tag)) {
    const detail::Bytes body = batch.packet.body;
    const auto one = std::make_shared<detail::Mail>();
    one->count = batch.count;
    one->batches.push_back(std::move(batch));
    visit(one);
    if (body.storage()) body.storage()->discard(body);
  }
}

std::size_t Peer::message_count() const { return state_->communicator().inbox().message_count(); }

Buffer<std::byte> Peer::allocate_bytes(std::size_t count, std::size_t item_bytes) {
  if (count > PTRDIFF_MAX / item_bytes) throw std::bad_alloc();
  return state_->communicator().allocate(count * item_bytes);
}

Buffer<std::byte> Peer::allocate_on_disk(std::size_t size) {
  const io::File file = io::File::scratch(workspace()->scratch_dir);
  file.resize(size);
  auto holder = std::make_shared<detail::Holder<io::Mapping>>(io::Mapping(file, io::Mapping::Access::write));
  workspace()->bytes_spilled += size;
  const std::span<std::byte> bytes = holder->owner.writable();
  return {std::move(holder), bytes};
}

// Inputs.

const detail::RawRecord* Peer::next_record(const detail::Tag& tag) { return state_->inputs().next_record(tag); }

void Peer::reject_record(const detail::Tag& tag, const char* cause) {
  throw InputError(state_->inputs().split(tag).place(), cause);
}

bool Peer::read_next(const LineInput& input, std::string& line) {
  const detail::RawRecord* record = next_record(input.tag());
  if (record != nullptr) line = record->line.value_or("");
  return record != nullptr;
}

std::vector<TextSplit> Peer::texts(const LineInput& input) { return state_->inputs().split(input.tag()).texts(); }

void Peer::reopen_input(const detail::Tag& tag) { state_->inputs().split(tag).reopen(); }

void Peer::partition_input(const detail::Tag& tag, const std::function<std::optional<int>(Writer&, Writer&)>& next) {
  if (state_->checkpointer().has_entered_loop()) throw MisuseError("partition() belongs before the rounds() loop");
  state_->inputs().partition(tag, next);
}

io::Matrix Peer::matrix(const MatrixInput& input) { return state_->inputs().matrix(input.tag()); }

std::span<const std::byte> Peer::shared_bytes(const detail::Tag& tag) const {
  const auto& values = state_->assignment().spec.values;
  return values[wire::find_declared(values, tag, "value", "share")].bytes;
}

// Outputs.

void Peer::write_record(const detail::Tag& tag, detail::KeyLess less, std::size_t key_bytes) {
  state_->outputs().write_record(tag, {record_.bytes().first(key_bytes), record_.bytes().subspan(key_bytes)}, less);
}

void Peer::write(const MatrixOutput& output, Block block, const Array<double>& values) {
  write_entries(output, block, ElementType::f64, detail::as_bytes(values));
}

void Peer::write_entries(const MatrixOutput& output, Block block, ElementType type, detail::Bytes entries) {
  if (debugging()) debug("writing {} of {}", io::describe(block), output.name());
  state_->outputs().write_block(output.tag(), block, type, std::move(entries));
}

Buffer<std::byte> Peer::allocate_block(const MatrixOutput& output, Block block, ElementType type) {
  return state_->outputs().allocate_block(output.tag(), block, type);
}

const std::vector<Block>& Peer::missing(const MatrixOutput& output) const {
  return state_->outputs().spec(output.tag()).missing;
}

void Peer::report_packet(const detail::Tag& tag, detail::Packet packet) {
  state_->outputs().report(tag, std::move(packet));
}

// Telling the user.

std::int64_t& Peer::counter(std::string_view name) { return state_->metrics().counter(name); }
void Peer::progress(std::uint64_t done, std::uint64_t total) { state_->show_progress(done, total); }
void Peer::explain_failure(std::string details) { state_->explain_failure(std::move(details)); }
bool Peer::debugging() const { return state_->has_debug_log(); }
void Peer::debug_line(std::string_view text) const { state_->append_to_debug_log(text); }

void Peer::log_line(std::string_view text) const {
  if (!state_->assignment().settings.quiet) console::err(fmt::format("{}\n", text));
}

// The loop.

std::optional<std::string> Peer::saved_state_types() const { return state_->checkpointer().saved_state_types(); }

int Rounds::enter() {
  const int round = peer_->checkpointer().enter_loop(state_);
  peer_->begin_round(round);
  return round;
}

void Rounds::reach(int round) {
  peer_->checkpointer().reach(round, state_);
  peer_->begin_round(round);
}

}  // namespace bsp
