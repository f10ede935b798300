#include <bsp/bsp.hpp>

#include "session.hpp"

namespace python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const bsp::InputError& error) {
    PyErr_SetObject(nb::module_::import_("bsp._errors").attr("InputError").ptr(), to_str(error.what()).ptr());
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), to_str(error.what())).ptr());
  }
}

nb::object stolen(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

}  // namespace

nb::str to_str(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with it
  return nb::borrow<nb::str>(stolen(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape")));
}

std::string from_str(nb::handle text) {
  if (!nb::isinstance<nb::str>(text))
    throw nb::type_error(fmt::format("expected a str, not {}", nb::inst_name(text).c_str()).c_str());
  return std::string(
      view_of(nb::borrow<nb::bytes>(stolen(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")))));
}

}  // namespace python

NB_MODULE(_native, module) {  // NOLINT: the macro is nanobind's
  // An array that a daemon thread or a traceback still holds at exit is no leak.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate);
  module.attr("version") = bsp::version();
  python::bind_memory(module);
  python::bind_files(module);
  python::bind_jobs(module);
  auto session = python::bind_session(module);
  python::bind_messages(session);
  python::bind_collectives(session);
  python::bind_peer_data(session);
}
