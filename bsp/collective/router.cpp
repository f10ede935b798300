#include "bsp/collective/router.hpp"

namespace bsp::collective {

Router::Router(transport::Mesh& mesh)
    : mesh_(&mesh), payloads_{std::vector<std::uint64_t>(mesh.roster().addresses.size() - 1)} {}

void Router::send(int to, wire::Kind kind, std::uint64_t step, detail::Packet packet) {
  if (to == mesh_->roster().self) return keep({to, kind, step, mesh_->keep(std::move(packet))});
  count_sent(to, packet.weight(), mesh_->send(to, kind, step, packet));
}

void Router::send(int to, wire::Kind kind, std::uint64_t step, Writer& body) {
  const std::size_t bytes = body.weight();
  count_sent(to, bytes, mesh_->send(to, kind, step, body));
}

std::optional<detail::Packet> Router::try_take(const Source& source) {
  const auto oldest = kept_.lower_bound(source);
  if (oldest == kept_.end() || oldest->first != source) return std::nullopt;
  Kept kept = std::move(oldest->second);
  kept_.erase(oldest);
  if (source.from != mesh_->roster().self) count_received(source.from, kept.packet.weight(), kept.frames);
  return std::move(kept.packet);
}

bool Router::await(const Source& source, detail::Packet& packet) {
  if (auto kept = kept_.empty() ? std::nullopt : try_take(source)) {
    packet = *std::move(kept);
    return true;
  }
  for (; transport::Delivery* const next = mesh_->peek(transport::Mesh::check_interval); mesh_->pop()) {
    if (Source{next->from, next->kind, next->step} != source) {
      keep(std::move(*next));
      continue;
    }
    count_received(source.from, next->packet.weight(), next->frames);
    packet = std::move(next->packet);
    mesh_->pop();
    return true;
  }
  return false;
}

void Router::await_any() { keep(mesh_->receive()); }

void Router::keep(transport::Delivery delivery) {
  kept_.emplace(Source{delivery.from, delivery.kind, delivery.step}, Kept{std::move(delivery.packet), delivery.frames});
}

void Router::count_sent(int to, std::uint64_t bytes, std::uint32_t frames) {
  traffic_.bytes_sent += bytes;
  traffic_.frames_sent += frames;
  if (mesh_->is_local(to)) return;
  traffic_.bytes_to_other_hosts += bytes;
  traffic_.frames_to_other_hosts += frames;
}

void Router::count_received(int from, std::uint64_t bytes, std::uint32_t frames) {
  traffic_.bytes_received += bytes;
  traffic_.frames_received += frames;
  if (!mesh_->is_local(from)) traffic_.bytes_from_other_hosts += bytes;
}

}  // namespace bsp::collective
