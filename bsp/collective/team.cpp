#include "bsp/collective/team.hpp"

#include <fmt/format.h>

namespace bsp::collective {

using detail::CallSignature;

void Team::send(int member, wire::Kind kind, detail::Packet packet) {
  count_payload_sent(member, packet.weight());
  router_->send(layout_.peers[member], kind, id_, std::move(packet));
}

detail::Packet Team::take(int member, wire::Kind kind) {
  const Router::Source source{layout_.peers[member], kind, id_};
  detail::Packet packet;
  bool is_stalled = false;
  for (; !router_->await(source, packet); is_stalled = true) {
    board_->show_stall(source.from,
                       call_.call == Collective::finish ? "has finished and waits" : "waits in " + describe(call_),
                       id_ == world_id);
  }
  if (is_stalled) board_->end_stall();
  if (kind != wire::Kind::barrier) count_payload_received(member, packet.weight());
  return packet;
}

std::optional<detail::Packet> Team::try_take(int member, wire::Kind kind) {
  auto packet = router_->try_take({layout_.peers[member], kind, id_});
  if (packet) count_payload_received(member, packet->weight());
  return packet;
}

std::string Team::describe(CallSignature call) const {
  std::string text = fmt::format("{}()", wire::name_of(call.call));
  const bool is_world = id_ == world_id;
  if (!is_world) text += " of " + name_;
  const char* const role = is_world ? "peer" : "member";
  if (call.call == Collective::broadcast || call.call == Collective::scatter)
    return fmt::format("{} from {} {}", text, role, call.root);
  if (call.call == Collective::gather || call.call == Collective::reduce)
    return fmt::format("{} to {} {}", text, role, call.root);
  return call.call == Collective::checkpoint ? fmt::format("{} at round {}", text, call.root) : text;
}

Disagreement Team::disagreement(int member, CallSignature theirs) const {
  if (theirs.call > Collective::finish) Reader::fail();
  std::pair first(layout_.peers[layout_.self], call_);
  std::pair second(layout_.peers[member], theirs);
  if (first.first > second.first) std::swap(first, second);
  if (second.second.call == Collective::finish) std::swap(first, second);
  if (first.second.call == Collective::finish) {
    return {first.first, fmt::format("peer {} finished in superstep {} while other peers wait in {}", first.first,
                                     superstep_, describe(second.second))};
  }
  const std::string call = describe(first.second);
  const std::string other_call = describe(second.second);
  return {second.first,
          fmt::format("in superstep {}, peer {} called {} while peer {} called {}", superstep_, first.first, call,
                      second.first, call == other_call ? "it with another type or fold" : other_call)};
}

}  // namespace bsp::collective
