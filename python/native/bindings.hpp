// The parts of the module bsp._native. The Python files beside it give them their public names, types and docstrings.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace python {

namespace nb = nanobind;
class Session;

void bind_memory(nb::module_& module);
void bind_files(nb::module_& module);
void bind_jobs(nb::module_& module);
nb::class_<Session> bind_session(nb::module_& module);
void bind_messages(nb::class_<Session>& session);
void bind_collectives(nb::class_<Session>& session);
void bind_peer_data(nb::class_<Session>& session);

/// Returns the result of `work`, during which other Python threads may run. It must not touch a Python object.
auto without_gil(const auto& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// Text crosses the border as UTF-8. Bytes that are not UTF-8 come to Python as surrogates, and go back as they were.
nb::str to_str(std::string_view text);
std::string from_str(nb::handle text);

inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

}  // namespace python
