#include "bsp/input/inspector.hpp"

#include <unistd.h>

#include "bsp/input/fingerprint.hpp"
#include "io/input_files.hpp"

namespace bsp::input {

namespace {

using Format = wire::InputFile::Format;

const io::RecordTypes matrix_rows{"i64", "vector<f64>"};

[[noreturn]] void refuse_types(const std::filesystem::path& path, const io::RecordTypes& held,
                               const detail::RecordType* wanted) {
  throw InputError(path, fmt::format("holds records of {} and {}, but this app reads {}", held.key, held.value,
                                     wanted == nullptr ? "lines of text" : wanted->key + " and " + wanted->value));
}

}  // namespace

wire::InputFile Inspector::describe(const std::filesystem::path& path, const io::Loaded& loaded, Format format) {
  // A path such as /dev/stdin means another file in another process. That of a lent matrix has been made for the peers.
  wire::InputFile file{.name = loaded.window ? loaded.file->path : path,
                       .path = loaded.window ? path : std::filesystem::canonical(path),
                       .stamp = stamp(path),
                       .format = format,
                       .size = loaded.file->bytes().size(),
                       .mapped_size = loaded.file->bytes().size(),
                       .memory_for_copy = free_before_load_,
                       .transposed = loaded.transposed,
                       .window = loaded.window,
                       .one_dimensional = loaded.one_dimensional};
  if (loaded.decoded) std::tie(file.decoded, file.decoded_type) = std::tie(loaded.decoded->shape, loaded.decoded->type);
  if (loaded.file->copy) file.copy = io::descriptor_path(::getpid(), loaded.file->copy->fd());
  if (loaded.file->copy || loader_.options().lock_memory) kept_.push_back(loaded.file);
  return file;
}

std::pair<wire::InputFile, io::Matrix> Inspector::matrix(const std::filesystem::path& path, bool transposed) {
  pins_.add(path);
  shared_flags_.add(path, loader_.options());
  free_before_load_ = loader_.bytes_free();
  return describe_matrix(path, loader_.load_matrix(path, transposed));
}

std::pair<wire::InputFile, io::Matrix> Inspector::lent_matrix(const std::filesystem::path& name,
                                                              const std::filesystem::path& place,
                                                              const io::Window& window, bool transposed) {
  if (!loader_.options().text.columns.empty())
    throw InputError(name, "is an array, and --columns applies to delimited text");
  const auto file = std::make_shared<io::MappedFile>(io::File::open(place), name);
  if (loader_.options().lock_memory) file->lock();
  return describe_matrix(place, {file, std::nullopt, transposed, window, window.one_dimensional});
}

std::pair<wire::InputFile, io::Matrix> Inspector::describe_matrix(const std::filesystem::path& path,
                                                                  const io::Loaded& loaded) {
  wire::InputFile file = describe(path, loaded, Format::matrix);
  const ConstMatrixRef entries = loaded.storage()->entries();
  if (!entries.has_rows_of(ElementType::f64)) {
    const io::File& widened = widened_.emplace_back(loader_.file_for_widening({entries.rows, entries.cols}));
    file.widened = io::descriptor_path(::getpid(), widened.fd());
    file.is_widened_in_memory = widened.is_in_memory();
    file.size = entries.rows * entries.cols * sizeof(double);
  }
  return {file, loaded.matrix(loader_.options(), [place = file.widened] { return io::File::open_to_update(place); })};
}

std::vector<wire::InputFile> Inspector::records(const std::filesystem::path& path, const detail::RecordType* type) {
  const bool wants_rows = type != nullptr && io::RecordTypes{type->key, type->value} == matrix_rows;
  pins_.add(path);
  std::vector<wire::InputFile> files;
  for (const auto& part : io::input_files(path, loader_.options())) {
    free_before_load_ = loader_.bytes_free();
    io::SharedFile file = loader_.open(part);
    if (const auto records = io::open_records(file)) {
      const io::RecordTypes wanted =
          type == nullptr ? io::RecordTypes{records->types().key, "string"} : io::RecordTypes{type->key, type->value};
      if (!records->reads_as(wanted)) refuse_types(part, records->types(), type);
      files.push_back(describe(part, {file}, Format::records));
      std::tie(files.back().key_type, files.back().value_type) = std::tie(wanted.key, wanted.value);
      continue;
    }
    const io::Format* format = io::recognise(*file);
    if (wants_rows && (format != nullptr || io::extension_of(part) == ".csv")) {
      file.reset();
      return {matrix(path, false).first};
    }
    if (format != nullptr && (type != nullptr || format->extension != ".mtx")) refuse_types(part, matrix_rows, type);
    if (type != nullptr && !type->textual) {
      throw InputError(part,
                       fmt::format("is text, but records of {} and {} have no text form", type->key, type->value));
    }
    files.push_back(describe(part, {file}, Format::text));
  }
  return files;
}

}  // namespace bsp::input
