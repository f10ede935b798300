// HDF5's data types as element types. Both calls need the library's lock.
#pragma once

#include <bsp/core/element_type.hpp>

#include "io/plugins/hdf5/library.hpp"

namespace bsp::io::hdf5 {

/// Returns the type whose entries have the layout of `type`.
Handle type_for(ElementType type, bool big_endian = false);

struct EntryLayout {
  ElementType type = ElementType::f64;
  bool big_endian = false;
};

/// Returns nothing unless the entries of `type` can be used as they are stored.
std::optional<EntryLayout> layout_of(hid_t type);

}  // namespace bsp::io::hdf5
