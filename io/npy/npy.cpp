// NumPy's .npy: read in any real type, byte order and memory order; written little-endian in C order.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>

#include "io/arrays/array_file.hpp"
#include "io/format.hpp"
#include "io/npy/header.hpp"

namespace bsp::io::npy {
namespace {

constexpr std::string_view long_double_code = "f16";

ElementType element_type(std::string_view dtype, const std::filesystem::path& file) {
  if (const auto type = element_type_for(dtype)) return *type;
  const std::string_view code = code_of(dtype);
  const char* held = "values";
  if (code.starts_with('c')) held = "complex numbers";
  if (code.starts_with('O')) held = "pickled Python objects";
  throw InputError(file, fmt::format("holds {} of dtype {:?}, not real numbers", held, dtype));
}

/// What both kinds of .npy matrix know from the header.
class Array {
 public:
  Array(SharedFile mapped, Header read, std::size_t entry_bytes) : file(std::move(mapped)), header(std::move(read)) {
    const auto& dimensions = header.dimensions;
    if (dimensions.empty() || dimensions.size() > 2) {
      throw InputError(file->path, fmt::format("holds an array of {} dimensions, not a matrix", dimensions.size()));
    }
    shape = {dimensions[0], dimensions.size() == 2 ? dimensions[1] : 1};
    const std::uint64_t needed = header.data_offset + dense_bytes(shape, file->path, ElementType::u8) * entry_bytes;
    const std::size_t size = file->size();
    if (size != needed) {
      throw InputError(file->path, fmt::format("{}: {} x {} values of {} need {} bytes, and it has {}",
                                               size < needed ? "is cut short" : "holds more than one array", shape.rows,
                                               shape.cols, header.dtype, needed, size));
    }
  }

  [[nodiscard]] Facts facts() const {
    return {{"format", fmt::format(".npy, version {}", header.major_version)},
            {"dtype", header.dtype},
            {"order", header.fortran_order ? "Fortran" : "C"}};
  }

  [[nodiscard]] const std::byte* data() const { return file->place().data() + header.data_offset; }
  [[nodiscard]] bool big_endian() const { return header.dtype.starts_with('>'); }
  [[nodiscard]] bool by_columns() const { return header.fortran_order && shape.rows > 1 && shape.cols > 1; }

  SharedFile file;
  Header header;
  Shape shape;
};

/// Long doubles are no ElementType, so they are rounded to doubles first.
class LongDoubleSource final : public MatrixSource {
 public:
  explicit LongDoubleSource(Array array) : array_(std::move(array)) {}

  [[nodiscard]] Shape shape() const override { return array_.shape; }
  [[nodiscard]] Facts facts() const override { return array_.facts(); }
  [[nodiscard]] bool is_one_dimensional() const override { return array_.header.dimensions.size() == 1; }

  void decode(std::span<double> values, const ReadOptions& options) const override {
    const Shape whole = array_.shape;
    const std::byte* const data = array_.file->bytes().data() + array_.header.data_offset;
    parallel_for(options.threads, {0, values.size()}, [&](Range entries) {
      for (std::size_t entry = entries.begin; entry < entries.end; ++entry) {
        const std::size_t stored = array_.by_columns() ? entry % whole.cols * whole.rows + entry / whole.cols : entry;
        std::array<std::byte, sizeof(long double)> bytes{};
        std::memcpy(bytes.data(), data + stored * bytes.size(), bytes.size());
        if (array_.big_endian()) std::ranges::reverse(bytes);
        values[entry] = static_cast<double>(std::bit_cast<long double>(bytes));
      }
    });
  }

 private:
  Array array_;
};

std::unique_ptr<MatrixSource> open(SharedFile file, const ReadOptions& options) {
  Header header =
      read_header([&](std::size_t size) { return text_of(file->bytes(0, std::min(size, file->size()))); }, file->path);
  if (code_of(header.dtype) == long_double_code)
    return std::make_unique<LongDoubleSource>(Array(std::move(file), std::move(header), sizeof(long double)));
  const ElementType type = element_type(header.dtype, file->path);
  const Array array(file, std::move(header), size_of(type));
  const auto [rows, cols] = array.shape;
  ConstMatrixRef entries = array.by_columns() ? ConstMatrixRef(array.data(), type, cols, rows).transposed()
                                              : ConstMatrixRef(array.data(), type, rows, cols);
  entries.big_endian = array.big_endian();
  if (type == ElementType::bf16 && options.note)
    options.note(
        fmt::format("{}: read the raw bytes of dtype {} as bfloat16", file->path.string(), array.header.dtype));
  return source_in_place(plain_storage(std::move(file), entries), array.facts(), array.header.dimensions.size() == 1);
}

class NpyLayout final : public DenseLayout {
 public:
  explicit NpyLayout(MatrixSpec spec) : spec_(spec) {}

  [[nodiscard]] std::vector<std::byte> header() const override {
    return encode_header(dimensions_of(spec_), dtype_for(spec_.type));
  }

 private:
  MatrixSpec spec_;
};

}  // namespace

}  // namespace bsp::io::npy

namespace bsp::io {

extern const Format npy_format{.extension = ".npy",
                               .recognises = [](std::string_view text) { return text.starts_with(npy::magic); },
                               .open_matrix = npy::open,
                               .lay_out = [](MatrixSpec spec, const std::string&) -> std::unique_ptr<DenseLayout> {
                                 return std::make_unique<npy::NpyLayout>(spec);
                               }};

}  // namespace bsp::io
