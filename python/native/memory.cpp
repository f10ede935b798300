#include "memory.hpp"

#include <sys/mman.h>

#include <array>

#include <bsp/io/memory_file.hpp>

namespace python {
namespace {

using bsp::io::MemoryFile;
using bsp::io::Window;

int fill_buffer(PyObject* self, Py_buffer* view, int flags) {
  const Memory& memory = *nb::inst_ptr<Memory>(self);
  // An empty span may be null, which NumPy would take for a request to allocate.
  static std::byte nothing{};
  void* start = memory.bytes.empty() ? &nothing : const_cast<std::byte*>(memory.bytes.data());
  return PyBuffer_FillInfo(view, self, start, std::ssize(memory.bytes), memory.is_writable ? 0 : 1, flags);
}

std::pair<Memory, int> with_descriptor(const MemoryFile& file) {
  return {{std::make_shared<MemoryFile>(file), file.bytes(), true, true}, file.descriptor()};
}

/// Writing to the mapping changes neither the file nor what a forked process sees, as with any other array. Python's
/// own mmap would also hold a descriptor for as long as the array lives.
Memory map_privately(int descriptor, std::size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map a result");
  const std::shared_ptr<void> owner(start, [size](void* mapped) { ::munmap(mapped, size); });
  return {owner, {static_cast<const std::byte*>(start), size}, true};
}

}  // namespace

bsp::MatrixRef entries_at(const Window& window) {
  const auto [lines, length] = window.by_columns ? bsp::io::Shape{window.shape.cols, window.shape.rows} : window.shape;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): NumPy gives addresses as numbers
  bsp::MatrixRef entries(reinterpret_cast<void*>(window.offset), window.type, lines, length, window.stride);
  entries.big_endian = window.big_endian;
  return window.by_columns ? entries.transposed() : entries;
}

std::pair<Memory, Window> exported(const bsp::io::Matrix& matrix, const bsp::ConstMatrixRef& entries) {
  std::span<const std::byte> bytes;
  if (entries.rows != 0 && entries.cols != 0) {
    const auto* last = static_cast<const std::byte*>(entries.address(entries.rows - 1, entries.cols - 1));
    bytes = {static_cast<const std::byte*>(entries.data), last + size_of(entries.type)};
  }
  return {{std::make_shared<bsp::io::Matrix>(matrix), bytes},
          {0,
           {entries.rows, entries.cols},
           entries.type,
           entries.stride,
           entries.by_columns,
           entries.big_endian,
           matrix.is_one_dimensional()}};
}

void bind_memory(nb::module_& module) {
  static std::array slots{PyType_Slot{Py_bf_getbuffer, reinterpret_cast<void*>(fill_buffer)}, PyType_Slot{0, nullptr}};
  const nb::class_<Memory> memory(module, "Memory", nb::type_slots(slots.data()));

  nb::class_<Window>(module, "Window")
      .def("__init__",
           [](Window* self, std::uint64_t offset, std::size_t rows, std::size_t cols, std::string_view type) {
             new (self) Window{offset, {rows, cols}, bsp::element_type_named(type).value()};  // NOLINT(*-optional-*)
           })
      .def_rw("offset", &Window::offset)
      .def_prop_ro("shape", [](const Window& window) { return std::pair(window.shape.rows, window.shape.cols); })
      .def_prop_ro("type", [](const Window& window) { return name_of(window.type); })
      .def_rw("stride", &Window::stride)
      .def_rw("by_columns", &Window::by_columns)
      .def_rw("big_endian", &Window::big_endian)
      .def_rw("one_dimensional", &Window::one_dimensional);

  const nb::call_guard<nb::gil_scoped_release> waits;
  module.def(
      "new_memory_file", [](std::size_t size, int threads) { return with_descriptor(MemoryFile(size, threads)); },
      waits);
  module.def(
      "copy_to_memory_file",
      [](const Window& array, int threads) { return with_descriptor(MemoryFile(entries_at(array), threads)); }, waits);
  module.def("is_memory_file", [](const Memory& bytes) { return bytes.is_file; });
  module.def("map_privately", map_privately);
  module.def("promoted", [](const Window& a, const Window& b) { return name_of(promoted(a.type, b.type)); });
}

}  // namespace python
