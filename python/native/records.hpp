// The keys and the values of records, as Python objects.
#pragma once

#include <fmt/format.h>

#include "bindings.hpp"

namespace python {

template <class T>
nb::object field_to_python(const T& field) {
  if constexpr (std::same_as<T, std::string>) {
    return to_str(field);
  } else {
    return nb::cast(field);
  }
}

/// Raises TypeError if `object` is no T. A float is never cut to an integer.
template <class T>
T field_from_python(nb::handle object) {
  if constexpr (std::same_as<T, std::string>) {
    return from_str(object);
  } else {
    const bool has_the_kind = !std::is_integral_v<T> || PyIndex_Check(object.ptr()) != 0;
    if (T field{}; has_the_kind && nb::try_cast(object, field)) return field;
    const char* expected = std::is_floating_point_v<T> ? "a float" : "a sequence of floats";
    throw nb::type_error(fmt::format("expected {}, not {:.80}", std::is_integral_v<T> ? "an int of 64 bits" : expected,
                                     nb::repr(object).c_str())
                             .c_str());
  }
}

}  // namespace python
