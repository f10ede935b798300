// A peer's inputs, its outputs and its device.
#include <bsp/core/convert.hpp>

#include "../master/plan.hpp"
#include "memory.hpp"
#include "records.hpp"
#include "session.hpp"

namespace python {
namespace {

using Parts = Session::Parts;
using bsp::io::Window;

/// The name of an input or an output of records, and the names of their two types. Those are empty for lines.
struct Records {
  std::string name;
  std::string key;
  std::string value;
};

std::pair<Memory, Window> matrix(Session& self, std::string_view name, bool only_own_rows) {
  return self.use([&](Parts& parts) {
    const nb::gil_scoped_release released;
    const bsp::io::Matrix whole = parts.peer.matrix(bsp::MatrixInput(name));
    const auto [rows, cols] = whole.shape();
    return exported(whole, whole.entries({only_own_rows ? parts.peer.split(rows) : bsp::Range{0, rows}, {0, cols}}));
  });
}

std::pair<std::size_t, std::size_t> shape_of_input(Session& self, std::string_view name) {
  const bsp::Shape shape = self.use([&](Parts& parts) { return parts.peer.matrix(bsp::MatrixInput(name)).shape(); });
  return {shape.rows, shape.cols};
}

nb::object read_next(Session& self, const Records& input) {
  return self.use([&](Parts& parts) {
    nb::object next = nb::none();
    if (input.key.empty()) {
      if (std::string line; parts.peer.read_next(bsp::LineInput(input.name), line)) next = to_str(line);
      return next;
    }
    with_record_types(input.key, input.value, [&]<class Key, class T>(Key key, T value) {
      if (parts.peer.read_next(bsp::Input<Key, T>(input.name), key, value))
        next = nb::make_tuple(field_to_python(key), field_to_python(value));
    });
    return next;
  });
}

void reopen(Session& self, const Records& input) {
  self.use([&](Parts& parts) {
    if (input.key.empty()) return parts.peer.reopen(bsp::LineInput(input.name));
    with_record_types(input.key, input.value, [&]<class Key, class T>(const Key&, const T&) {
      parts.peer.reopen(bsp::Input<Key, T>(input.name));
    });
  });
}

/// `owner` takes a key, and must not call the peer.
void partition(Session& self, const Records& input, const nb::callable& owner) {
  self.use([&](Parts& parts) {
    const nb::gil_scoped_release released;
    with_record_types(input.key, input.value, [&]<class Key, class T>(const Key&, const T&) {
      parts.peer.partition(bsp::Input<Key, T>(input.name), [&](const Key& key, int /*count*/) {
        return self.call_back([&](Parts& /*parts*/) { return nb::cast<int>(owner(field_to_python(key))); });
      });
    });
  });
}

void write_record(Session& self, const Records& output, nb::handle key, nb::handle value) {
  self.use([&](Parts& parts) {
    if (output.key.empty()) {
      const std::string line = from_str(value);
      return without_gil([&] { parts.peer.write(bsp::LineOutput(output.name), line); });
    }
    with_record_types(output.key, output.value, [&]<class Key, class T>(const Key&, const T&) {
      const std::pair record(field_from_python<Key>(key), field_from_python<T>(value));
      without_gil([&] { parts.peer.write(bsp::Output<Key, T>(output.name), record.first, record.second); });
    });
  });
}

void write_block(Session& self, std::string_view name, const Window& array, std::size_t row, std::size_t col) {
  self.use([&](Parts& parts) {
    const nb::gil_scoped_release released;
    const bsp::MatrixOutput output(name);
    const auto [rows, cols] = array.shape;
    const bsp::Block block{{row, row + rows}, {col, col + cols}};
    bsp::with_element_type(array.type, [&]<class T>(T) {
      bsp::Buffer<T> values = parts.peer.allocate<T>(output, block);
      convert(entries_at(array), {values.data(), rows, cols});
      parts.peer.write(output, block, values.freeze());
    });
  });
}

nb::list missing(Session& self, std::string_view name) {
  return self.use([&](Parts& parts) {
    nb::list blocks;
    for (const auto [rows, cols] : parts.peer.missing(bsp::MatrixOutput(name)))
      blocks.append(nb::make_tuple(nb::slice(rows.begin, rows.end), nb::slice(cols.begin, cols.end)));
    return blocks;
  });
}

bsp::kernels::Device& opened_device(Parts& parts) {
  if (!parts.device) parts.device = without_gil([&] { return parts.devices.open(parts.peer); });
  return *parts.device;
}

void gemm(Session& self, const Window& a, const Window& b, const Window& c, double alpha, double beta) {
  self.use([&](Parts& parts) {
    bsp::kernels::Device& device = opened_device(parts);
    without_gil([&] { device.gemm({entries_at(a), entries_at(b), entries_at(c), alpha, beta}); });
  });
}

}  // namespace

void bind_peer_data(nb::class_<Session>& session) {
  nb::class_<Records>(session, "Records").def(nb::init<std::string, std::string, std::string>());
  session.def("matrix", matrix)
      .def("shape_of_input", shape_of_input)
      .def("read_next", read_next)
      .def("reopen", reopen)
      .def("partition", partition)
      .def("write_record", write_record, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("write_block", write_block)
      .def("missing", missing)
      .def("gemm", gemm)
      .def("describe_device", [](Session& self) {
        return self.use([](Parts& parts) {
          const bsp::kernels::DeviceInfo& info = opened_device(parts).info();
          return std::pair(std::string(name_of(info.backend)), info.name);
        });
      });
}

}  // namespace python
