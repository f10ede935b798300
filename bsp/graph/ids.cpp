#include <ranges>

#include <bsp/graph/ids.hpp>

#include "ask.hpp"

namespace bsp::graph {

VertexIds::VertexIds(Peer& peer, IdKind kind, std::vector<VertexId> boundaries, Array<VertexId> own,
                     detail::Texts texts)
    : peer_(&peer),
      kind_(kind),
      boundaries_(std::move(boundaries)),
      own_(std::move(own)),
      texts_(std::make_shared<detail::Texts>(std::move(texts))) {}

VertexIds VertexIds::with_own(Array<VertexId> own) const {
  VertexIds changed = *this;
  changed.own_ = std::move(own);
  return changed;
}

int VertexIds::owner(VertexId id) const {
  return static_cast<int>(std::ranges::upper_bound(boundaries_, id) - boundaries_.begin());
}

std::optional<std::uint32_t> VertexIds::find(VertexId id) const {
  // Where ids have no gaps, an id tells its place.
  if (const VertexId place = own_.empty() ? 0 : id - own_[0]; place < own_.size() && own_[place] == id)
    return static_cast<std::uint32_t>(place);
  const VertexId* const found = std::ranges::lower_bound(own_, id);
  if (found == own_.end() || *found != id) return std::nullopt;
  return static_cast<std::uint32_t>(found - own_.begin());
}

VertexId VertexIds::first_id() const {
  const auto self = static_cast<std::size_t>(peer_->index());
  return self == 0 || self > boundaries_.size() ? 0 : boundaries_[self - 1];
}

std::string_view VertexIds::text(VertexId id) const {
  if (id - first_id() >= texts_->size()) {
    throw MisuseError(
        fmt::format("vertex {} has no name in this peer; a graph whose ids are text gets no new ids", id));
  }
  return (*texts_)[id - first_id()];
}

std::string VertexIds::name(VertexId id) const {
  if (kind_ == IdKind::text) return std::string(text(id));
  return kind_ == IdKind::numbers ? fmt::to_string(id) : fmt::to_string(signed_number_of(id));
}

std::vector<std::string> VertexIds::names(std::span<const VertexId> ids) const {
  return detail::ask(*peer_, ids, [&](VertexId id) { return owner(id); }, [&](VertexId id) { return name(id); });
}

std::optional<VertexId> VertexIds::parsed(std::string_view name) const {
  if (VertexId id = 0; kind_ == IdKind::numbers && TextCodec<VertexId>::parse(name, id)) return id;
  if (std::int64_t number = 0; kind_ == IdKind::signed_numbers && TextCodec<std::int64_t>::parse(name, number))
    return id_of_signed(number);
  return std::nullopt;
}

std::optional<VertexId> VertexIds::own_id_of(std::string_view name) const {
  std::optional<VertexId> id = parsed(name);
  if (kind_ == IdKind::text) {
    const auto places = std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(texts_->size()));
    const auto found =
        std::ranges::lower_bound(places, name, {}, [&](std::uint32_t place) { return (*texts_)[place]; });
    if (found != places.end() && (*texts_)[*found] == name) id = first_id() + *found;
  }
  return id && find(*id) ? id : std::nullopt;
}

std::vector<std::optional<VertexId>> VertexIds::ids_of(std::span<const std::string> names) const {
  // The least text of each peer that has any.
  std::map<std::string, int> owners{{"", 0}};
  int next = 0;
  for (const auto& least : peer_->all_gather(texts_->size() == 0 ? std::nullopt : std::optional(name(first_id())))) {
    if (least) owners[*least] = next;
    ++next;
  }
  const auto owner_of = [&](const std::string& name) {
    return kind_ == IdKind::text ? std::prev(owners.upper_bound(name))->second : owner(parsed(name).value_or(0));
  };
  return detail::ask(*peer_, names, owner_of, [&](const std::string& name) { return own_id_of(name); });
}

VertexId VertexIds::require(const std::string& name, std::string_view flag) const {
  if (const std::optional<VertexId> id = ids_of({&name, 1}).front()) return *id;
  if (parsed(name)) throw InputError(fmt::format("{}: the graph has no vertex {}", flag, name));
  throw InputError(fmt::format("{}: the graph has no vertex {:?}", flag, name));
}

}  // namespace bsp::graph
