// Python objects as messages.
#pragma once

#include <string>
#include <vector>

#include <bsp/bsp.hpp>

#include "bindings.hpp"

namespace python {

/// An object as bsp._packing has packed it. It refers to no Python object, so the runtime can handle it without the
/// GIL.
struct Parcel {
  /// The head is in the format of Python's marshal, which is quicker than pickle but carries only built-in types.
  bool is_marshalled = false;
  /// Otherwise it is a pickle, or the description of an array.
  std::string head;
  /// The memory of the arrays in the object.
  std::vector<bsp::Array<std::byte>> buffers;

  auto fields() { return std::tie(is_marshalled, head, buffers); }
};

/// What the peers pass to Peer.report(), and under the empty name, what their function has returned.
inline constexpr bsp::Value<std::pair<std::string, Parcel>> reported{"reported"};

/// Copies `object`, so that it may change afterwards. Its arrays go to memory that `peer` can send without another
/// copy.
Parcel pack(bsp::Peer& peer, nb::handle object);

/// Returns the object, whose arrays are views of the parcel's memory. Other processes may share that memory, so it may
/// be writable only in the job's caller.
nb::object unpack(const Parcel& parcel, bool is_writable = false);

}  // namespace python
