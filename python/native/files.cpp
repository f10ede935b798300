// Reading and writing files in the caller's own process.
#include <bsp/core/convert.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/io/stored_records.hpp>

#include "../master/plan.hpp"
#include "memory.hpp"
#include "records.hpp"

namespace python {
namespace {

namespace io = bsp::io;
using Path = std::filesystem::path;

nb::tuple read_matrix(const Path& path, io::ReadOptions options, bool verifies) {
  std::vector<std::string> notes;
  options.note = [&](const std::string& note) { notes.push_back(note); };
  const auto [memory, window] = without_gil([&] {
    const io::Matrix matrix = io::read_matrix(path, options);
    const io::Block whole{{0, matrix.shape().rows}, {0, matrix.shape().cols}};
    return exported(matrix, verifies ? matrix.entries(whole) : matrix.unchecked_entries());
  });
  nb::list said;
  for (const std::string& note : notes) said.append(to_str(note));
  return nb::make_tuple(memory, window, said);
}

void write_matrix(const Path& path, const io::Window& array, std::string_view type_name,
                  const io::WriteOptions& options) {
  const bsp::ConstMatrixRef entries = entries_at(array);
  io::MatrixSpec spec(array.shape, bsp::element_type_named(type_name).value_or(array.type));
  // Other losses are the writer's to find, block by block.
  if (const auto loss = is_integer(array.type) ? find_loss(entries, spec.type) : std::nullopt)
    throw bsp::InputError(path, loss->describe());
  spec.one_dimensional = array.one_dimensional;
  io::write_matrix(path, entries, spec, options);
}

/// Collects the keys or the values of a file's records.
class Column {
 public:
  explicit Column(const std::string& type) {
    // The ends of an edge.
    if (type == "tuple<u64,u64>" || type == "tuple<i64,i64>") {
      collect_numbers(2 * sizeof(std::uint64_t));
      return;
    }
    if (type == "tuple<string,string>") {
      add = [this](std::span<const std::byte> bytes) {
        const auto [one, other] = bsp::Reader(bytes).read<std::pair<std::string, std::string>>();
        objects_.append(nb::make_tuple(field_to_python(one), field_to_python(other)));
      };
      return;
    }
    with_type_named<std::int64_t, std::uint64_t, std::int32_t, std::uint32_t, double, float, bool, bsp::Nothing,
                    std::string, std::vector<double>>(type, [&]<class T>(const T&) {
      if constexpr (std::is_arithmetic_v<T>) {
        collect_numbers(sizeof(T));
      } else if constexpr (std::same_as<T, bsp::Nothing>) {
        add = [this](std::span<const std::byte> /*bytes*/) { objects_.append(nb::none()); };
      } else {
        add = [this](std::span<const std::byte> bytes) {
          objects_.append(field_to_python(bsp::Reader(bytes).read<T>()));
        };
      }
    });
  }
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;

  /// Returns the memory of the numbers, or else a list of objects.
  [[nodiscard]] nb::object contents() const {
    return holds_numbers_ ? nb::cast(Memory{numbers_, *numbers_, true}) : nb::object(objects_);
  }

  std::function<void(std::span<const std::byte>)> add;

 private:
  void collect_numbers(std::size_t size) {
    holds_numbers_ = true;
    add = [this, size](std::span<const std::byte> bytes) {
      if (bytes.size() != size) bsp::Reader::fail();
      numbers_->insert(numbers_->end(), bytes.begin(), bytes.end());
    };
  }

  bool holds_numbers_ = false;
  std::shared_ptr<std::vector<std::byte>> numbers_ = std::make_shared<std::vector<std::byte>>();
  nb::list objects_;
};

nb::tuple read_records(const Path& path) {
  const io::StoredRecords records(path);
  const Column keys(records.key_type());
  const Column values(records.value_type());
  try {
    records.for_each([&](std::span<const std::byte> key, std::span<const std::byte> value) {
      keys.add(key);
      values.add(value);
    });
  } catch (const bsp::Reader::DecodeError& error) {
    throw bsp::InputError(path, error.what());
  }
  return nb::make_tuple(records.key_type(), keys.contents(), records.value_type(), values.contents());
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<io::TextLayout>(module, "TextLayout")
      .def(nb::init<std::optional<char>, std::optional<char>, std::optional<bool>, std::optional<bool>, std::size_t,
                    std::optional<bool>, std::string>(),
           nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg().none(),
           nb::arg());

  module.def("read_matrix",
             [](const Path& path, const io::TextLayout& text, bool verifies, std::uint64_t memory, int threads) {
               return read_matrix(path, {.threads = threads, .memory = memory, .text = text}, verifies);
             });
  module.def(
      "write_matrix",
      [](const Path& path, const io::Window& array, std::string_view type, bool for_mahout, const std::string& codec,
         bool per_record, int threads) {
        using Class = io::SequenceFileOptions::VectorClass;
        write_matrix(
            path, array, type,
            {.threads = threads, .sequence_file = {for_mahout ? Class::mahout : Class::hama, codec, per_record}});
      },
      nb::call_guard<nb::gil_scoped_release>());
  module.def("read_records", read_records);
}

}  // namespace python
