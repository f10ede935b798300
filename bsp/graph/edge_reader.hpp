// Reading a peer's split of a graph's text, whatever its ids are.
#pragma once

#include "edge_layout.hpp"

namespace bsp::graph::detail {

/// A collective that looks at the tops of the files, and makes `reading` one of text if any has names for its vertices.
void settle_ids(Peer& peer, const LineInput& input, const EdgeRules& rules, Reading& reading);

/// Does what graph::read_edges() does. If Reading::may_turn_signed is set, a negative id makes it throw NegativeId in
/// every peer.
void read_edges(Peer& peer, const LineInput& input, const EdgeRules& rules, const Reading& reading, EdgeSink& sink);

/// The same for a file with a vertex on each line. With Holds::values, a vertex and its value are passed on as a loop.
void read_vertices(Peer& peer, const LineInput& input, Holds holds, const EdgeRules& rules, const Reading& reading,
                   EdgeSink& sink);

/// A collective that calls `read`, and throws NegativeId in every peer if it has done so in any.
void agree_on_negative_ids(Peer& peer, const std::function<void()>& read);

}  // namespace bsp::graph::detail
