#include "io/plugins/hdf5/types.hpp"

#include <array>

namespace bsp::io::hdf5 {

Handle type_for(ElementType type, bool big_endian) {
  // In the order of ElementType. The halves are made from a float.
  const std::array standard{H5T_IEEE_F64LE, H5T_IEEE_F32LE, H5T_IEEE_F32LE, H5T_IEEE_F32LE,
                            H5T_STD_I8LE,   H5T_STD_I16LE,  H5T_STD_I32LE,  H5T_STD_I64LE,
                            H5T_STD_U8LE,   H5T_STD_U16LE,  H5T_STD_U32LE,  H5T_STD_U64LE};
  Handle made(::H5Tcopy(standard.at(static_cast<std::size_t>(type))));
  if (type == ElementType::f16 || type == ElementType::bf16) {
    const std::size_t exponent_bits = type == ElementType::f16 ? 5 : 8;
    ::H5Tset_fields(*made, 15, 15 - exponent_bits, exponent_bits, 0, 15 - exponent_bits);
    ::H5Tset_size(*made, 2);
    ::H5Tset_ebias(*made, (std::size_t{1} << (exponent_bits - 1)) - 1);
  }
  if (big_endian) ::H5Tset_order(*made, H5T_ORDER_BE);
  return made;
}

std::optional<EntryLayout> layout_of(hid_t type) {
  // h5py stores booleans as an enumeration of two.
  const bool is_boolean = ::H5Tget_class(type) == H5T_ENUM && ::H5Tget_nmembers(type) == 2 && ::H5Tget_size(type) == 1;
  if (is_boolean) return EntryLayout{ElementType::u8};
  for (int number = 0; number <= static_cast<int>(ElementType::u64); ++number) {
    for (const bool big_endian : {false, true}) {
      const EntryLayout layout{static_cast<ElementType>(number), big_endian};
      if (::H5Tequal(type, *type_for(layout.type, big_endian)) > 0) return layout;
    }
  }
  return std::nullopt;
}

}  // namespace bsp::io::hdf5
