#include "bsp/collective/value_folds.hpp"

#include "bsp/collective/spread.hpp"

namespace bsp::collective {

namespace {

/// A member that folds asks for values ahead of their turn until this many bytes are on their way.
constexpr std::uint64_t bytes_asked_ahead = std::uint64_t{16} << 20;

class ValueFold {
 public:
  ValueFold(Meeting& meeting, Writer& own, detail::Total& total)
      : meeting_(meeting), team_(meeting.team()), layout_(team_.layout()), own_(own), total_(total) {}

  void fold_announced(int members) {
    for (int member = 0; member < members; ++member) add_announced(member);
  }

  /// Returns the member that is left with the total.
  int fold_by_stages() {
    const int stage = layout_.stages.set_of(layout_.self);
    if (const int leader = layout_.stages[stage].front(); leader == layout_.self) {
      lead(stage);
    } else if (!meeting_.announcement(layout_.self).is_carried) {
      team_.take(leader, wire::Kind::collective);
      team_.send(leader, wire::Kind::collective, own_.take());
    }
    return layout_.stages[layout_.stages.size() - 1].front();
  }

  void hand_over(int from, int to) {
    if (from == to) return;
    if (layout_.self == from) pass_total(to);
    if (layout_.self == to) add(team_.take(from, wire::Kind::partial));
  }

  /// Every member decodes the total, its holder too, so that all have the same even if the codec leaves something out.
  void broadcast_total(int holder) {
    own_.clear();
    if (layout_.self == holder) total_.encode(own_);
    total_.clear();
    broadcast(meeting_, holder, own_, [&](int /*member*/, Reader& value) { total_.add(value); });
  }

  /// Each member needs the total of those before it, so the total passes through all of them.
  void scan_along_members(bool is_inclusive) {
    std::optional<detail::Packet> before;
    if (layout_.self > 0) add(before.emplace(team_.take(layout_.self - 1, wire::Kind::partial)));
    const bool is_last = layout_.self + 1 == layout_.count;
    if (is_last && !is_inclusive) return;
    add(own_.take());
    if (!is_last) send_total(layout_.self + 1);
    if (is_inclusive) return;
    total_.clear();
    if (before) add(*before);
  }

 private:
  void lead(int stage) {
    const std::vector<int>& members = layout_.stages[stage];
    const auto is_sent = [&](int member) {
      return member != layout_.self && !meeting_.announcement(member).is_carried;
    };
    std::size_t asked = 0;
    std::uint64_t bytes_on_their_way = 0;
    const auto ask_ahead = [&] {
      for (; asked < members.size() && bytes_on_their_way < bytes_asked_ahead; ++asked) {
        if (!is_sent(members[asked])) continue;
        team_.send(members[asked], wire::Kind::collective, {});
        bytes_on_their_way += meeting_.announcement(members[asked]).size;
      }
    };
    ask_ahead();
    if (stage > 0) add(team_.take(layout_.stages[stage - 1].front(), wire::Kind::partial));
    add(own_.take());
    for (const int member : std::span(members).subspan(1)) {
      if (!is_sent(member)) {
        add_announced(member);
        continue;
      }
      add(team_.take(member, wire::Kind::collective));
      bytes_on_their_way -= meeting_.announcement(member).size;
      ask_ahead();
    }
    if (stage + 1 < layout_.stages.size()) pass_total(layout_.stages[stage + 1].front());
  }

  void add_announced(int member) {
    Reader value(meeting_.announcement(member).bytes);
    total_.add(value);
  }

  void add(const detail::Packet& packet) {
    Reader value(packet);
    total_.add(value);
    if (packet.weight() < bytes_asked_ahead / 16) return;
    transport::SharedMemory::page_out(packet.body);
    for (const detail::Bytes& attachment : packet.attachments) transport::SharedMemory::page_out(attachment);
  }

  void send_total(int to) {
    own_.clear();
    total_.encode(own_);
    team_.send(to, wire::Kind::partial, own_.take());
  }

  void pass_total(int to) {
    send_total(to);
    total_.clear();
  }

  Meeting& meeting_;
  Team& team_;
  const Layout& layout_;
  Writer& own_;
  detail::Total& total_;
};

}  // namespace

void fold_values(Meeting& meeting, Writer& own, detail::Total& total, bool folds_everywhere) {
  const Layout& layout = meeting.team().layout();
  const detail::CallSignature call = meeting.team().call();
  meeting.announce(own, layout.count);
  meeting.run();
  ValueFold fold(meeting, own, total);
  if (call.call == Collective::scan || call.call == Collective::exclusive_scan) {
    const bool is_inclusive = call.call == Collective::scan;
    if (!meeting.carried_all()) return fold.scan_along_members(is_inclusive);
    return fold.fold_announced(layout.self + (is_inclusive ? 1 : 0));
  }
  const bool is_for_all = call.call == Collective::all_reduce;
  if (meeting.carried_all() && is_for_all && folds_everywhere) return fold.fold_announced(layout.count);
  if (meeting.carried_all() && layout.self == call.root) fold.fold_announced(layout.count);
  const int holder = meeting.carried_all() ? call.root : fold.fold_by_stages();
  is_for_all ? fold.broadcast_total(holder) : fold.hand_over(holder, call.root);
}

}  // namespace bsp::collective
