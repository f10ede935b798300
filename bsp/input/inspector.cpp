#include "bsp/input/inspector.hpp"

#include <unistd.h>

#include "bsp/input/fingerprint.hpp"
#include "io/compression/gunzip.hpp"
#include "io/input_files.hpp"
#include "io/store/location.hpp"
#include "io/store/mirror.hpp"

namespace bsp::input {

namespace {

using Format = wire::InputFile::Format;

const io::RecordTypes matrix_rows{"i64", "vector<f64>"};

[[noreturn]] void refuse_types(const std::filesystem::path& path, const io::RecordTypes& held,
                               const detail::RecordType* wanted) {
  throw InputError(path, fmt::format("holds records of {} and {}, but this app reads {}", held.key, held.value,
                                     wanted == nullptr ? "lines of text" : wanted->key + " and " + wanted->value));
}

wire::HostFile offered(const io::File& file) {
  return {io::descriptor_path(::getpid(), file.fd()), file.is_in_memory()};
}

}  // namespace

void Inspector::add_source(const io::FileSet& input, bool is_lent) {
  wire::InputSource source{input.name(), input.listing()};
  if (input.mirror() != nullptr) {
    source.mirror = offered(input.mirror()->file());
  } else {
    if (!is_lent) pins_.add(input.path());
    // A path such as /dev/stdin means another file in another process. That of a lent matrix has been made for the
    // peers.
    if (!is_lent) source.listing.path = std::filesystem::canonical(input.path());
    if (for_other_hosts_) source.listing.objects = io::FileSet(source.listing).all_files();
  }
  sources_.push_back(std::move(source));
}

wire::InputFile Inspector::describe(const io::FileSet& input, const std::filesystem::path& file,
                                    const io::Loaded& loaded, Format format) {
  const std::uint64_t size = loaded.file ? loaded.file->size() : 0;
  wire::InputFile described{.name = input.name_of(file),
                            .source = sources_.size() - 1,
                            .path = sources_.back().listing.path + file.native().substr(input.path().native().size()),
                            .format = format,
                            .size = size,
                            .mapped_size = size,
                            .memory_for_copy = free_before_load_,
                            .transposed = loaded.transposed,
                            .window = loaded.window,
                            .one_dimensional = loaded.one_dimensional};
  const bool only_this_host_has_it = input.path().native().starts_with("/proc/");
  if (for_other_hosts_ && input.mirror() == nullptr && !only_this_host_has_it) described.stamp = stamp(described.path);
  if (loaded.decoded)
    std::tie(described.decoded, described.decoded_type) = std::tie(loaded.decoded->shape, loaded.decoded->type);
  if (loaded.file && loaded.file->copy) described.copy = offered(*loaded.file->copy).masters;
  if (!described.copy.empty() || loader_.options().lock_memory) kept_.push_back(loaded.file);
  if (loaded.chunks) {
    const ConstMatrixRef entries = loaded.stored->entries();
    described.decoded = {entries.rows, entries.cols};
    described.decoded_type = entries.type;
    described.chunks = offered(*loaded.chunks);
    described.size = entries.rows * entries.cols * size_of(entries.type);
    kept_.push_back(loaded.chunks);
  }
  return described;
}

std::pair<wire::InputFile, io::Matrix> Inspector::matrix(const std::filesystem::path& path, bool transposed) {
  const io::SharedFileSet input = find(path);
  add_source(*input);
  shared_flags_.add(input, loader_.options());
  free_before_load_ = loader_.bytes_free();
  return describe_matrix(*input, loader_.load_matrix(input, transposed));
}

std::pair<wire::InputFile, io::Matrix> Inspector::lent_matrix(const std::filesystem::path& name,
                                                              const std::filesystem::path& place,
                                                              const io::Window& window, bool transposed) {
  if (!loader_.options().text.columns.empty())
    throw InputError(name, "is an array, and --columns applies to delimited text and Parquet");
  const io::FileSet input({place}, nullptr, name);
  add_source(input, true);
  const io::SharedFile file = input.open(place);
  if (loader_.options().lock_memory) file->lock();
  return describe_matrix(input, {file, std::nullopt, transposed, window, window.one_dimensional});
}

std::pair<wire::InputFile, io::Matrix> Inspector::describe_matrix(const io::FileSet& input, const io::Loaded& loaded) {
  wire::InputFile file = describe(input, input.path(), loaded, Format::matrix);
  const ConstMatrixRef entries = loaded.storage()->entries();
  if (io::needs_widening(entries)) {
    file.widened = offered(widened_.emplace_back(loader_.file_for_widening({entries.rows, entries.cols})));
    file.size = entries.rows * entries.cols * sizeof(double);
  }
  return {file,
          loaded.matrix(loader_.options(), [place = file.widened.masters] { return io::File::open_to_update(place); })};
}

std::vector<wire::InputFile> Inspector::records(const std::filesystem::path& path, const detail::RecordType* type,
                                                bool takes_tables) {
  const bool wants_rows = type != nullptr && io::RecordTypes{type->key, type->value} == matrix_rows;
  const io::SharedFileSet input = find(path);
  if (input->is_zarr() || !input->listing().array.empty()) {
    if (!wants_rows) refuse_types(input->name(), matrix_rows, type);
    return {matrix(path, false).first};
  }
  add_source(*input);
  const std::vector<std::filesystem::path> parts = io::input_files(*input, loader_.options());
  io::fetch_starts(*input, parts);
  std::vector<wire::InputFile> files;
  for (const auto& part : parts) {
    const std::filesystem::path name = input->name_of(part);
    free_before_load_ = loader_.bytes_free();
    if (const io::SharedFile start = input->open(part);
        !wants_rows && !takes_tables && !io::is_gzip(start->start()) && io::is_typed_table(*start))
      refuse_types(name, matrix_rows, type);
    io::SharedFile file = wants_rows ? loader_.open(*input, part) : loader_.open_for_records(*input, part);
    if (const auto records = io::open_records(file)) {
      const io::RecordTypes wanted =
          type == nullptr ? io::RecordTypes{records->types().key, "string"} : io::RecordTypes{type->key, type->value};
      if (!records->reads_as(wanted)) refuse_types(name, records->types(), type);
      files.push_back(describe(*input, part, {file}, Format::records));
      std::tie(files.back().key_type, files.back().value_type) = std::tie(wanted.key, wanted.value);
      continue;
    }
    const io::Format* format = io::recognise(*file);
    if (wants_rows && (format != nullptr || io::extension_of(name) == ".csv")) {
      file.reset();
      return {matrix(path, false).first};
    }
    if (format != nullptr && (type != nullptr || format->extension != ".mtx")) refuse_types(name, matrix_rows, type);
    if (type != nullptr && !type->textual) {
      throw InputError(name,
                       fmt::format("is text, but records of {} and {} have no text form", type->key, type->value));
    }
    files.push_back(describe(*input, part, {file}, Format::text));
  }
  return files;
}

}  // namespace bsp::input
