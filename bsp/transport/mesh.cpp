#include "bsp/transport/mesh.hpp"

#include <algorithm>
#include <cstdlib>

#include "io/copy_bytes.hpp"

namespace bsp::transport {
namespace {

using wire::Form;
using wire::FrameHeader;
using wire::Kind;

/// Pieces of this size move four times as fast as one huge frame, since the allocator reuses their buffers.
constexpr std::size_t piece_bytes = Carrier::most_payload_bytes;
/// Up to this size, copying the payload behind the header is cheaper than a second part.
constexpr std::size_t copied_bytes = std::size_t{8} << 10;
constexpr std::uint64_t most_packet_bytes = std::uint64_t{1} << 48;

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// Receivers view attachments as arrays of any type, and ZeroMQ's buffers promise no alignment.
detail::Bytes aligned(detail::Bytes bytes) {
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(std::max_align_t) == 0) return bytes;
  if (SharedMemory::holds(bytes)) return bytes;
  Buffer<std::byte> copy = detail::heap_buffer(bytes.size());
  io::copy_bytes(bytes, copy.data());
  return copy.freeze();
}

}  // namespace

wire::Address Mesh::address(std::string host) const {
  wire::Address address = carrier_->address();
  address.host = std::move(host);
  return address;
}

void Mesh::join(std::vector<wire::Address> addresses, const Limits& limits, std::vector<std::byte> link_secret) {
  roster_.addresses = std::move(addresses);
  roster_.link_secret = std::move(link_secret);
  carrier_->join(roster_);
  // The header is not yet known to be authentic, so it can only continue a packet that an authentic one has begun.
  carrier_->offer_places([this](const FrameHeader& header, std::size_t size) {
    const Link& link = links_[header.from];
    const bool fits =
        header.form == Form::piece && link.assembled != 0 && size <= link.assembly.size() - link.assembled;
    return fits ? link.assembly.data() + link.assembled : nullptr;
  });
  // glibc keeps freed memory for reuse up to twice the largest block that it has seen freed. Without this one it would
  // give the pages of ZeroMQ's frames back to the system, and fault them in again.
  void* volatile block = std::malloc(limits.window_bytes);
  std::free(block);
  limits_ = limits;
  shared_memory_ = SharedMemory(limits.shared_memory_bytes);
  inbox_memory_ = InboxMemory(limits.inbox_bytes, limits.scratch_dir);
  if (limits.codec != nullptr) compressor_ = limits.codec->make();
  links_.resize(roster_.addresses.size());
  for (int other = 0; other < std::ssize(links_); ++other) links_[other].is_local = roster_.is_local(other);
}

Buffer<std::byte> Mesh::allocate(std::size_t size, SharedMemory::Pages pages) {
  auto shared = size > piece_bytes ? shared_memory_.allocate(size, pages) : std::nullopt;
  return shared ? std::move(*shared) : heap_.allocate(size);
}

detail::Bytes Mesh::share(const detail::Bytes& bytes) {
  if (bytes.size() <= piece_bytes || SharedMemory::holds(bytes)) return bytes;
  auto copy = shared_memory_.allocate(bytes.size());
  if (!copy) return bytes;
  io::copy_bytes(bytes, copy->data());
  return copy->freeze();
}

detail::Packet Mesh::share(detail::Packet packet) {
  packet.body = share(packet.body);
  for (detail::Bytes& attachment : packet.attachments) attachment = share(attachment);
  return packet;
}

std::uint32_t Mesh::send(int to, Kind kind, std::uint64_t step, const detail::Packet& packet) {
  std::uint32_t frames = 0;
  for (const detail::Bytes& attachment : packet.attachments) {
    frames += send_bytes(to, wire::make_header(roster_.membership, roster_.self, Kind::attachment), attachment);
  }
  FrameHeader header = wire::make_header(roster_.membership, roster_.self, kind);
  header.step = step;
  return frames + send_bytes(to, header, packet.body);
}

std::uint32_t Mesh::send(int to, Kind kind, std::uint64_t step, Writer& body) {
  if (body.weight() > copied_bytes || body.weight() != body.bytes().size()) return send(to, kind, step, body.take());
  FrameHeader header = wire::make_header(roster_.membership, roster_.self, kind);
  header.step = step;
  header.size = body.weight();
  take_credit(to, header.size);
  send_frame(to, header, body.bytes());
  body.clear();
  return 1;
}

std::uint32_t Mesh::send_bytes(int to, FrameHeader header, const detail::Bytes& bytes) {
  header.size = bytes.size();
  if (bytes.size() > copied_bytes && links_[to].is_local) {
    take_credit(to, 0);  // A receiver that catches up first frees a segment for the copy.
    if (const auto handle = SharedMemory::lend(share(bytes))) {
      take_credit(to, bytes.size());
      header.form = Form::handle;
      send_frame(to, header, bytes_of(*handle));
      return 1;
    }
  }
  header.form = bytes.size() > piece_bytes ? Form::piece : Form::whole;
  std::size_t sent = 0;
  std::uint32_t frames = 0;
  do {
    const std::size_t size = std::min(piece_bytes, bytes.size() - sent);
    take_credit(to, size);
    if (size <= copied_bytes) {
      send_frame(to, header, std::span(bytes).subspan(sent, size));
    } else if (!send_packed(to, header, std::span(bytes).subspan(sent, size))) {
      send_frame(to, header, {}, bytes.slice(sent, size));
    }
    sent += size;
    ++frames;
  } while (sent < bytes.size());
  return frames;
}

bool Mesh::send_packed(int to, FrameHeader header, std::span<const std::byte> part) {
  if (!compressor_ || links_[to].is_local) return false;
  std::vector<std::byte> packed;
  compressor_->compress(part, packed);
  if (packed.size() >= part.size()) return false;
  header.form = header.form == Form::whole ? Form::packed_whole : Form::packed_piece;
  send_frame(to, header, {}, std::move(packed));
  return true;
}

void Mesh::take_credit(int to, std::uint64_t bytes) {
  while (links_[to].bytes_in_flight >= limits_.window_bytes) {
    if (board_ != nullptr) board_->show_blocker(to);
    pump(check_interval);
    if (board_ != nullptr) board_->show_blocker(-1);
  }
  links_[to].bytes_in_flight += bytes;
}

void Mesh::send_frame(int to, FrameHeader header, std::span<const std::byte> small, const detail::Bytes& large) {
  header.sequence = links_[to].frames_sent++;
  if (!carrier_->send(to, header, small, large)) roster_.fail(to, "the connection dropped");
  if (board_ != nullptr) board_->show_sent(to, links_[to].frames_sent);
}

Delivery* Mesh::peek(std::chrono::milliseconds patience) {
  while (ready_.empty()) {
    if (!pump(patience)) return nullptr;
  }
  return &ready_[next_ready_];
}

std::optional<Delivery> Mesh::receive(std::chrono::milliseconds patience) {
  Delivery* const next = peek(patience);
  if (next == nullptr) return std::nullopt;
  std::optional delivery = std::move(*next);
  pop();
  return delivery;
}

Delivery Mesh::receive() {
  while (true) {
    if (auto delivery = receive(check_interval)) return *std::move(delivery);
  }
}

bool Mesh::pump(std::chrono::milliseconds patience) {
  using Clock = std::chrono::steady_clock;
  const auto start = waiting_ ? Clock::now() : Clock::time_point();
  auto frame = carrier_->receive(patience);
  if (waiting_) *waiting_ += Clock::now() - start;
  if (!frame) {
    if (const auto other = carrier_->dropped_link())
      roster_.fail(*other, "the connection dropped, or could not be made");
    if (board_ != nullptr && !carrier_->is_receiving()) board_->count_empty_wait();
    return false;
  }
  if (wire::is_ours(frame->header, roster_.membership, links_.size())) handle(frame->header, frame->payload);
  return true;
}

void Mesh::handle(FrameHeader& header, detail::Bytes& payload) {
  const int from = static_cast<int>(header.from);
  Link& link = links_[from];
  if (header.sequence != link.frames_received++) roster_.fail(from, "a frame was lost");
  if (board_ != nullptr) board_->show_received(from, link.frames_received);
  if (header.kind == Kind::credit) {
    if (header.size > link.bytes_in_flight) roster_.fail(from, "it gave credit for bytes that were never sent");
    link.bytes_in_flight -= header.size;
    return;
  }

  ++link.frames_of_packet;
  if (header.form >= Form::packed_whole) decompress(header, payload);
  link.credit_owed += header.form == Form::handle ? header.size : payload.size();
  const bool is_complete = header.form == Form::whole || assemble(header, payload);
  if (link.credit_owed >= limits_.window_bytes / 4) {
    FrameHeader credit = wire::make_header(roster_.membership, roster_.self, Kind::credit);
    credit.size = std::exchange(link.credit_owed, 0);
    send_frame(from, credit, {});
  }

  if (!is_complete) return;
  if (header.kind == Kind::attachment) payload = aligned(std::move(payload));
  if (header.form != Form::piece && InboxMemory::counts(payload)) payload = inbox_memory_.keep(std::move(payload));
  if (header.kind == Kind::attachment) return link.attachments.push_back(std::move(payload));
  Delivery& delivery = ready_.emplace_back();
  delivery.from = from;
  delivery.kind = header.kind;
  delivery.step = header.step;
  delivery.packet.body = std::move(payload);
  delivery.packet.attachments.swap(link.attachments);
  delivery.frames = std::exchange(link.frames_of_packet, 0);
}

void Mesh::decompress(FrameHeader& header, detail::Bytes& payload) {
  const int from = static_cast<int>(header.from);
  if (!compressor_) roster_.fail(from, "it compresses, and this process does not");
  std::vector<std::byte> unpacked(std::min<std::size_t>(header.size, piece_bytes));
  try {
    compressor_->decompress(payload, piece_bytes, unpacked);
  } catch (const io::Malformed& error) {
    roster_.fail(from, error.what());
  }
  payload = std::move(unpacked);
  header.form = header.form == Form::packed_whole ? Form::whole : Form::piece;
}

bool Mesh::assemble(const FrameHeader& header, detail::Bytes& payload) {
  const int from = static_cast<int>(header.from);
  if (header.form == Form::handle) {
    try {
      payload = shared_memory_.adopt(detail::unpack<SegmentHandle>(std::span(payload)));
      return true;
    } catch (const std::runtime_error& error) {
      roster_.fail(from, error.what());
    }
  }
  Link& link = links_[from];
  if (header.size > most_packet_bytes) roster_.fail(from, "a packet claims an impossible size");
  if (link.assembled == 0) link.assembly = inbox_memory_.allocate(header.size);
  if (payload.size() > link.assembly.size() - link.assembled) roster_.fail(from, "a piece overruns its packet");
  if (std::byte* const place = link.assembly.data() + link.assembled; place != payload.data())
    io::copy_bytes(payload, place);
  link.assembled += payload.size();
  if (link.assembled < link.assembly.size()) return false;
  link.assembled = 0;
  payload = link.assembly.freeze();
  return true;
}

}  // namespace bsp::transport
