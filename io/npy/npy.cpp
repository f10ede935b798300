// NumPy's .npy: read in any real type, byte order and memory order; written as float64 in C order.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include <bsp/io/parallel.hpp>

#include "io/derived.hpp"
#include "io/npy/header.hpp"

namespace bsp::io::npy {
namespace {

/// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 0x1f;
    const int fraction = bits & 0x3ff;
    double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
    if (exponent == 0x1f) magnitude = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return (bits >> 15) != 0 ? -magnitude : magnitude;
  }
};

/// Converts `out.size()` stored numbers, `step` numbers apart.
template <class Stored>
void convert(const std::byte* in, std::size_t step, bool swap_bytes, std::span<double> out) {
  for (std::size_t index = 0; index < out.size(); ++index) {
    std::array<std::byte, sizeof(Stored)> bytes{};
    std::memcpy(bytes.data(), in + index * step * sizeof(Stored), sizeof(Stored));
    if (swap_bytes) std::ranges::reverse(bytes);
    Stored value;
    std::memcpy(&value, bytes.data(), sizeof value);
    out[index] = static_cast<double>(value);
  }
}

struct ElementType {
  std::string_view code;
  std::size_t size;
  void (*convert)(const std::byte*, std::size_t, bool, std::span<double>);
};

template <class Stored>
constexpr ElementType element(std::string_view code) {
  return {code, sizeof(Stored), convert<Stored>};
}

constexpr std::array element_types{
    element<double>("f8"),        element<float>("f4"),         element<Half>("f2"),
    element<long double>("f16"),  element<std::int64_t>("i8"),  element<std::int32_t>("i4"),
    element<std::int16_t>("i2"),  element<std::int8_t>("i1"),   element<std::uint64_t>("u8"),
    element<std::uint32_t>("u4"), element<std::uint16_t>("u2"), element<std::uint8_t>("u1"),
    element<std::uint8_t>("b1")};

const ElementType& element_type(std::string_view dtype, const std::filesystem::path& file) {
  const std::string_view code = dtype.substr(std::min(dtype.find_first_not_of("<>|="), dtype.size()));
  const auto* known = std::ranges::find(element_types, code, &ElementType::code);
  if (known != element_types.end()) return *known;
  const char* held = "values";
  if (code.starts_with('c')) held = "complex numbers";
  if (code.starts_with('O')) held = "pickled Python objects";
  throw InputError(file, fmt::format("holds {} of dtype {:?}, not real numbers", held, dtype));
}

Shape matrix_shape(const Header& header, const std::filesystem::path& file) {
  const auto& dimensions = header.dimensions;
  if (dimensions.empty() || dimensions.size() > 2) {
    throw InputError(file, fmt::format("holds an array of {} dimensions, not a matrix", dimensions.size()));
  }
  return {dimensions[0], dimensions.size() == 2 ? dimensions[1] : 1};
}

class NpySource final : public MatrixSource {
 public:
  explicit NpySource(std::shared_ptr<const MappedFile> file)
      : file_(std::move(file)),
        header_(read_header(*file_)),
        type_(&element_type(header_.dtype, file_->path)),
        shape_(matrix_shape(header_, file_->path)) {
    const std::uint64_t needed = header_.data_offset + dense_bytes(shape_, file_->path) / sizeof(double) * type_->size;
    const std::size_t size = file_->bytes().size();
    if (size != needed) {
      throw InputError(file_->path, fmt::format("{}: {} x {} values of {} need {} bytes, and it has {}",
                                                size < needed ? "is cut short" : "holds more than one array",
                                                shape_.rows, shape_.cols, header_.dtype, needed, size));
    }
  }

  [[nodiscard]] Shape shape() const override { return shape_; }

  [[nodiscard]] Facts facts() const override {
    return {{"format", fmt::format(".npy, version {}", header_.major_version)},
            {"dtype", header_.dtype},
            {"order", header_.fortran_order ? "Fortran" : "C"}};
  }

  [[nodiscard]] std::shared_ptr<const MatrixStorage> in_place() const override {
    if (type_->code != "f8" || big_endian() || by_columns() || header_.data_offset % sizeof(double) != 0)
      return nullptr;
    return plain_storage(file_, header_.data_offset, shape_);
  }

  void decode(std::span<double> values, const ReadOptions& options) const override {
    if (values.empty()) return;
    const std::byte* stored = file_->bytes().data() + header_.data_offset;
    parallel_for(options.threads, {0, shape_.rows}, [&](Range rows) {
      const Range entries{rows.begin * shape_.cols, rows.end * shape_.cols};
      PageClaimer(values).claim(entries);
      if (!by_columns()) {
        type_->convert(stored + entries.begin * type_->size, 1, big_endian(),
                       values.subspan(entries.begin, entries.size()));
        return;
      }
      for_each_tile_row(rows, shape_.cols, [&](std::size_t row, Range cols) {
        type_->convert(stored + (cols.begin * shape_.rows + row) * type_->size, shape_.rows, big_endian(),
                       values.subspan(row * shape_.cols + cols.begin, cols.size()));
      });
    });
  }

 private:
  [[nodiscard]] bool big_endian() const { return header_.dtype.starts_with('>'); }
  [[nodiscard]] bool by_columns() const { return header_.fortran_order && shape_.rows > 1 && shape_.cols > 1; }

  std::shared_ptr<const MappedFile> file_;
  Header header_;
  const ElementType* type_;
  Shape shape_;
};

class NpyLayout final : public DenseLayout {
 public:
  explicit NpyLayout(Shape shape) : shape_(shape) {}
  [[nodiscard]] std::vector<std::byte> header() const override { return encode_header(shape_); }

 private:
  Shape shape_;
};

}  // namespace

}  // namespace bsp::io::npy

namespace bsp::io {

extern const Format npy_format{
    .extension = ".npy",
    .recognises = [](std::string_view text) { return text.starts_with(npy::magic); },
    .open_matrix = [](SharedFile file, const ReadOptions&) -> std::unique_ptr<MatrixSource> {
      return std::make_unique<npy::NpySource>(std::move(file));
    },
    .lay_out = [](Shape shape) -> std::unique_ptr<DenseLayout> { return std::make_unique<npy::NpyLayout>(shape); }};

}  // namespace bsp::io
