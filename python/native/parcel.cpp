#include "parcel.hpp"

#include <cstring>

#include "memory.hpp"

namespace python {
namespace {

/// The result is never released, since a static object would be destroyed after the interpreter.
nb::handle function_named(const char* module, const char* name) {
  return nb::object(nb::module_::import_(module).attr(name)).release();
}

bsp::Array<std::byte> copy_for_sending(bsp::Peer& peer, nb::handle buffer) {
  const BorrowedBytes given(buffer);
  bsp::Buffer<std::byte> copy = peer.allocate<std::byte>(given.as().size());
  if (copy.size() != 0) std::memcpy(copy.data(), given.as().data(), copy.size());
  return copy.freeze();
}

}  // namespace

Parcel pack(bsp::Peer& peer, nb::handle object) {
  static nb::handle pack_object;
  if (!pack_object) pack_object = function_named("bsp._packing", "pack");
  const nb::object packed = pack_object(object);
  if (nb::isinstance<nb::bytes>(packed)) return {std::string(view_of(nb::borrow<nb::bytes>(packed)))};
  Parcel parcel{std::string(view_of(nb::borrow<nb::bytes>(packed[0])))};
  for (const nb::handle buffer : nb::object(packed[1])) parcel.buffers.push_back(copy_for_sending(peer, buffer));
  return parcel;
}

nb::object unpack(const Parcel& parcel, bool is_writable) {
  // A guarded static would deadlock if the import let another thread in.
  static nb::handle loads;
  static nb::handle unpack_object;
  if (!loads) {
    unpack_object = function_named("bsp._packing", "unpack");
    loads = function_named("pickle", "loads");
  }
  if (parcel.buffers.empty()) return loads(to_bytes(parcel.head));
  nb::list buffers;
  for (const bsp::Array<std::byte>& buffer : parcel.buffers)
    buffers.append(Memory{std::make_shared<bsp::Array<std::byte>>(buffer), buffer, is_writable});
  return unpack_object(to_bytes(parcel.head), buffers);
}

}  // namespace python
