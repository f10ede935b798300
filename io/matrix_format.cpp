#include "io/matrix_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "io/npy/npy.hpp"
#include "io/rows/dense.hpp"

namespace bsp::io {
namespace {

constexpr std::array formats{&rows::matrix_format, &npy::matrix_format};

std::string known_extensions() {
  std::string list;
  for (const MatrixFormat* format : formats) list += fmt::format("{}{}", list.empty() ? "" : ", ", format->extension);
  return list;
}

class PlainStorage final : public MatrixStorage {
 public:
  PlainStorage(std::shared_ptr<const MappedFile> file, std::size_t offset, Shape shape)
      : file_(std::move(file)), offset_(offset), shape_(shape) {}

  [[nodiscard]] Shape shape() const override { return shape_; }
  [[nodiscard]] const double* data() const override {
    return reinterpret_cast<const double*>(file_->bytes().data() + offset_);
  }

 private:
  std::shared_ptr<const MappedFile> file_;
  std::size_t offset_;
  Shape shape_;
};

}  // namespace

std::shared_ptr<const MatrixStorage> plain_storage(std::shared_ptr<const MappedFile> file, std::size_t offset,
                                                   Shape shape) {
  return std::make_shared<PlainStorage>(std::move(file), offset, shape);
}

const MatrixFormat* recognise_matrix(const MappedFile& file) {
  for (const MatrixFormat* format : formats) {
    if (file.text().starts_with(format->magic)) return format;
  }
  return nullptr;
}

const MatrixFormat& matrix_format_for(const std::filesystem::path& output) {
  const std::string extension = extension_of(output);
  for (const MatrixFormat* format : formats) {
    if (format->extension == extension) return *format;
  }
  throw InputError(output, "the name of a matrix output must end in one of " + known_extensions());
}

std::unique_ptr<MatrixSource> open_matrix(std::shared_ptr<const MappedFile> file) {
  if (const MatrixFormat* format = recognise_matrix(*file)) return format->open(std::move(file));
  if (file->bytes().empty()) throw InputError(file->path, "is empty");
  throw InputError(file->path, "does not start like a matrix file of a known format: " + known_extensions());
}

File decode_to_scratch(const MatrixSource& source, const std::filesystem::path& scratch_dir) {
  File scratch = File::scratch(scratch_dir.empty() ? std::filesystem::temp_directory_path() : scratch_dir);
  scratch.resize(dense_bytes(source.shape(), scratch.name()));
  const Mapping mapping(scratch, Mapping::Access::write);
  source.decode({reinterpret_cast<double*>(mapping.writable().data()), mapping.bytes().size() / sizeof(double)});
  return scratch;
}

std::uint64_t dense_bytes(Shape shape, const std::filesystem::path& file) {
  constexpr std::uint64_t most_entries = std::uint64_t{1} << 48;
  if (std::max(shape.rows, shape.cols) > most_entries || (shape.cols != 0 && shape.rows > most_entries / shape.cols)) {
    throw InputError(file, fmt::format("{} x {} is past the limit of 2^48 entries", shape.rows, shape.cols));
  }
  return shape.rows * shape.cols * sizeof(double);
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

}  // namespace bsp::io
