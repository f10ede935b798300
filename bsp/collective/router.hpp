#pragma once

#include <compare>
#include <map>
#include <optional>
#include <vector>

#include "bsp/transport/mesh.hpp"

namespace bsp::collective {

/// The payloads that a peer has addressed to other peers and has had from them, whichever way they travelled.
struct Payloads {
  void count_sent(int to, std::uint64_t bytes) {
    bytes_to[to] += bytes;
    bytes_sent += bytes;
  }

  std::vector<std::uint64_t> bytes_to;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
};

/// The one place where a peer's packets arrive. It keeps each until the call that it belongs to asks for it.
///
/// A link keeps its order, and the members of a group make their calls in the same order. The oldest packet from a
/// source is therefore always the one that is due, and packets need no number.
class Router {
 public:
  struct Source {
    int from = 0;
    wire::Kind kind = wire::Kind::barrier;
    /// See wire::FrameHeader::step.
    std::uint64_t step = 0;

    friend auto operator<=>(const Source&, const Source&) = default;
  };

  /// The mesh must have joined its job.
  explicit Router(transport::Mesh& mesh);

  [[nodiscard]] transport::Mesh& mesh() const { return *mesh_; }

  /// `to` may be this peer.
  void send(int to, wire::Kind kind, std::uint64_t step, detail::Packet packet);
  /// Sends what `body` holds to another peer, and empties it.
  void send(int to, wire::Kind kind, std::uint64_t step, Writer& body);

  /// Returns the oldest packet from `source` that has come already.
  std::optional<detail::Packet> try_take(const Source& source);
  /// Waits for that packet, and moves it to `packet`. Returns false once no frame at all has come for a moment.
  bool await(const Source& source, detail::Packet& packet);
  /// Waits until one more packet has come, from any source.
  void await_any();

  [[nodiscard]] Payloads& payloads() { return payloads_; }
  [[nodiscard]] const Payloads& payloads() const { return payloads_; }
  /// A packet counts as received when it is taken, and so towards the call that it belongs to.
  [[nodiscard]] const wire::Traffic& traffic() const { return traffic_; }

 private:
  struct Kept {
    detail::Packet packet;
    std::uint32_t frames = 0;
  };

  void keep(transport::Delivery delivery);
  void count_sent(int to, std::uint64_t bytes, std::uint32_t frames);
  void count_received(int from, std::uint64_t bytes, std::uint32_t frames);

  transport::Mesh* mesh_;
  /// Packets from one source stay in the order of their arrival.
  std::multimap<Source, Kept> kept_;
  Payloads payloads_;
  wire::Traffic traffic_;
};

}  // namespace bsp::collective
