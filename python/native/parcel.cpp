#include "parcel.hpp"

#include <cstring>

#include "memory.hpp"

namespace python {
namespace {

/// A Python function that is looked up at its first call. It is never released, since a static object would be
/// destroyed after the interpreter. The GIL guards it: a guarded static would deadlock if the import let another thread
/// in.
struct Imported {
  nb::object operator()(const auto&... arguments) {
    if (!function) function = nb::object(nb::module_::import_(module).attr(name)).release();
    return function(arguments...);
  }

  const char* module;
  const char* name;
  nb::handle function{};
};

Imported marshal{"marshal", "dumps"};
Imported unmarshal{"marshal", "loads"};
Imported pack_object{"bsp._packing", "pack"};
Imported unpack_object{"bsp._packing", "unpack"};

/// Returns true if `object` is made of no more than `budget` values of Python's basic types, and of no subclass.
bool is_small_and_basic(nb::handle object, int& budget) {
  const PyTypeObject* type = Py_TYPE(object.ptr());
  if (--budget < 0) return false;
  if (type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type || type == &PyBool_Type ||
      object.is_none())
    return true;
  const auto all_are = [&](const auto& items) {
    for (const nb::handle item : items) {  // NOLINT(readability-use-anyofallof): these iterators suit no algorithm
      if (!is_small_and_basic(item, budget)) return false;
    }
    return true;
  };
  if (type == &PyTuple_Type) return all_are(nb::borrow<nb::tuple>(object));
  if (type == &PyList_Type) return all_are(nb::borrow<nb::list>(object));
  if (type != &PyDict_Type) return false;
  for (const auto [key, value] : nb::borrow<nb::dict>(object)) {
    if (!is_small_and_basic(key, budget) || !is_small_and_basic(value, budget)) return false;
  }
  return true;
}

std::string text_of(const nb::object& bytes) { return std::string(view_of(nb::borrow<nb::bytes>(bytes))); }

bsp::Array<std::byte> copy_for_sending(bsp::Peer& peer, nb::handle buffer) {
  const BorrowedBytes given(buffer);
  bsp::Buffer<std::byte> copy = peer.allocate<std::byte>(given.as().size());
  if (copy.size() != 0) std::memcpy(copy.data(), given.as().data(), copy.size());
  return copy.freeze();
}

}  // namespace

Parcel pack(bsp::Peer& peer, nb::handle object) {
  if (int budget = 64; is_small_and_basic(object, budget)) return {true, text_of(marshal(object))};
  const nb::object packed = pack_object(object);
  Parcel parcel{false, text_of(packed[0])};
  for (const nb::handle buffer : nb::object(packed[1])) parcel.buffers.push_back(copy_for_sending(peer, buffer));
  return parcel;
}

nb::object unpack(const Parcel& parcel, bool is_writable) {
  if (parcel.is_marshalled) return unmarshal(to_bytes(parcel.head));
  nb::list buffers;
  for (const bsp::Array<std::byte>& buffer : parcel.buffers)
    buffers.append(Memory{std::make_shared<bsp::Array<std::byte>>(buffer), buffer, is_writable});
  return unpack_object(to_bytes(parcel.head), buffers);
}

}  // namespace python
