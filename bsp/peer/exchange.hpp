// The barrier: a dissemination exchange of ceil(log2 p) rounds. In round k each peer passes on, to the peer 2^k ahead,
// the notes whose remaining distance has bit k set. A note is a small packet, or the count of those that went direct.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

#include "bsp/transport/mesh.hpp"

namespace bsp::peer {

/// The call that a peer is making. Neighbours compare theirs in every round of an exchange, so no peer leaves it unless
/// all have made the same call.
struct CallSignature {
  enum class Call : std::uint32_t {  // NOLINT(performance-enum-size): keeps the struct free of padding
    broadcast,
    gather,
    all_gather,
    all_reduce,
    partition,
    sync,
    checkpoint,
    finish
  };

  Call call = Call::sync;
  std::int32_t root = 0;
  std::uint64_t type = 0;

  friend bool operator==(const CallSignature&, const CallSignature&) = default;
};

/// Two peers made different calls at the same point of the job.
class Disagreement : public std::runtime_error {
 public:
  Disagreement(int blamed, const std::string& text) : std::runtime_error(text), peer(blamed) {}

  int peer;
};

class Exchange {
 public:
  Exchange(transport::Mesh& mesh, int self, int count);

  [[nodiscard]] std::uint64_t superstep() const { return superstep_; }

  void set_superstep(std::uint64_t superstep) { superstep_ = superstep; }

  /// Sends messages of this superstep now, ahead of the sync that will deliver them.
  void send_ahead(int to, detail::Packet packet);

  /// Adds a packet to the next exchange, which is for `call`. A small one travels inside the barrier's frames.
  void add(CallSignature::Call call, int to, detail::Packet packet);

  /// Returns, once every peer has come, all that was addressed to this one: by sender, then in sending order.
  /// The caller takes the packets, and the next exchange reuses the list.
  std::span<transport::Delivery> run(CallSignature signature);

  /// Returns once a packet of this kind and step has come.
  void await(wire::Kind kind, std::uint64_t step);

  /// The payloads so far, to each peer, and to and from all others together.
  [[nodiscard]] const std::vector<std::uint64_t>& bytes_to() const { return bytes_to_; }
  [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }
  [[nodiscard]] std::uint64_t bytes_received() const { return bytes_received_; }
  /// The number of barriers and collectives that have been completed.
  [[nodiscard]] std::uint64_t meetings() const { return meeting_; }

 private:
  using Stream = std::pair<wire::Kind, std::uint64_t>;

  struct Note {
    int from = 0;
    int to = 0;
    /// Packets that went direct, or zero if `payload` is the packet.
    std::size_t direct = 0;
    detail::Bytes payload;
  };

  [[nodiscard]] Stream stream_for(CallSignature::Call call) const;
  void send_direct(Stream stream, int to, detail::Packet packet);
  void pass_notes(int distance, CallSignature signature);
  void take_notes(int distance, CallSignature signature);
  void collect(Stream stream);
  void count_sent(int to, const detail::Packet& packet);
  void receive_one();

  transport::Mesh* mesh_;
  int self_;
  int count_;
  std::size_t carried_bytes_;
  std::uint64_t superstep_ = 0;
  std::uint64_t meeting_ = 0;
  std::vector<Note> notes_;
  /// For each stream and destination.
  std::map<Stream, std::map<int, std::size_t>> sent_direct_;
  std::map<Stream, std::vector<transport::Delivery>> arrived_;
  std::vector<transport::Delivery> barrier_frames_;
  std::vector<transport::Delivery> delivered_;
  Writer frame_;
  std::vector<std::uint64_t> bytes_to_;
  std::uint64_t bytes_sent_ = 0;
  std::uint64_t bytes_received_ = 0;
};

}  // namespace bsp::peer
