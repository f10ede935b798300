#include "bsp/master/inputs.hpp"

#include <unistd.h>

#include "io/lines.hpp"
#include "io/rows/container.hpp"

namespace bsp::master {
namespace {

using Format = wire::InputFile::Format;

wire::InputFile describe(const io::MappedFile& file, Format format) {
  // A path such as /dev/stdin means another file in another process.
  return {file.path, std::filesystem::canonical(file.path), file.bytes().size(), format, std::nullopt};
}

void require_type(const std::filesystem::path& path, const detail::RecordType* wanted, const std::string& key,
                  const std::string& value) {
  if (wanted != nullptr && wanted->key == key && wanted->value == value) return;
  throw InputError(path, fmt::format("holds records of {} and {}, but this app reads {}", key, value,
                                     wanted == nullptr ? "lines of text" : wanted->key + " and " + wanted->value));
}

}  // namespace

wire::InputFile InputInspector::matrix(const std::filesystem::path& path, const std::filesystem::path& scratch_dir) {
  const auto file = std::make_shared<io::MappedFile>(path);
  const auto source = io::open_matrix(file);
  if (source->in_place()) return describe(*file, Format::matrix);
  const io::File& decoded = decoded_.emplace_back(io::decode_to_scratch(*source, scratch_dir));
  return {path, io::descriptor_path(::getpid(), decoded.fd()), decoded.size(), Format::matrix, source->shape()};
}

wire::InputFile InputInspector::records(const std::filesystem::path& path, const detail::RecordType* type,
                                        const std::filesystem::path& scratch_dir) {
  const auto file = std::make_shared<io::MappedFile>(path);
  if (file->text().starts_with(io::rows::magic)) {
    const io::rows::Container container(file);
    require_type(path, type, container.header().key_type, container.header().value_type);
    if (container.header().layout == io::rows::Layout::records) return describe(*file, Format::records);
  }
  if (io::recognise_matrix(*file) != nullptr) {
    require_type(path, type, "i64", "vector<f64>");
    return matrix(path, scratch_dir);
  }
  if (io::extension_of(path) == ".rows") throw InputError(path, "does not start like a .rows file");
  io::require_text(*file);
  if (type != nullptr && !type->textual) {
    throw InputError(path, fmt::format("is text, but records of {} and {} have no text form", type->key, type->value));
  }
  return describe(*file, Format::text);
}

}  // namespace bsp::master
