#include "io/matrix_target.hpp"

#include <fmt/format.h>

#include "io/arrays/array_file.hpp"
#include "io/loader.hpp"
#include "io/text/number.hpp"

namespace bsp::io {

namespace {

/// Returns the arrays that an output would replace.
std::vector<ArrayInfo> arrays_at(const std::filesystem::path& path, const Format& format) {
  std::error_code error;
  if (is_url(path) ? !store_for(path)->find(path) : !std::filesystem::is_regular_file(path, error)) return {};
  const SharedFile file = Loader({}).open(path);
  return file->size() == 0 ? std::vector<ArrayInfo>{} : format.open_arrays(file)->arrays();
}

}  // namespace

Location locate_output(const std::filesystem::path& path) {
  Location location = split_after_extension(path);
  const Format* const named = format_by_extension(location.path);
  // Without a name, the columns of Parquet are one matrix.
  if (location.array.empty() && (named == nullptr || !named->names_arrays || format_for(path).lay_out == nullptr))
    return location;
  const Format& format = format_for(path);
  if (format.open_arrays == nullptr) throw InputError(path, "is written as one array, which has no name");
  const std::string_view name = without_root(location.array);
  const std::vector<ArrayInfo> arrays = arrays_at(location.path, format);
  for (const ArrayInfo& array : arrays) {
    if (array.name == name || (location.array.empty() && arrays.size() == 1)) continue;
    throw InputError(location.path,
                     fmt::format("{}holds {}, which would be lost, since bsp replaces whole files",
                                 location.array.empty() ? "has several arrays, and " : "also ", printable(array.name)));
  }
  return location;
}

MatrixTarget::MatrixTarget(const std::filesystem::path& path, MatrixSpec spec, WriteOptions options)
    : format_(&format_for(path)), location_(locate_output(path)), spec_(spec), options_(std::move(options)) {
  if (format_->write_folder == nullptr) {
    file_ = std::make_unique<AtomicFile>(location_.path, options_.descriptor, options_.scratch_dir);
  } else if (options_.descriptor) {
    throw InputError(path, "is to be a directory, so it needs a path");
  } else {
    folder_ = std::make_unique<AtomicFolder>(location_.path, *format_->folder_kind);
  }
}

std::unique_ptr<DenseLayout> MatrixTarget::lay_out() const {
  return format_->lay_out == nullptr ? nullptr : format_->lay_out(spec_, location_.array);
}

void MatrixTarget::encode(const ConstMatrixRef& values) {
  if (folder_) {
    marker_ = format_->write_folder(values, spec_, *folder_, options_);
    return;
  }
  Appender out(*file_);
  if (format_->encode_named != nullptr) {
    format_->encode_named(values, spec_, location_.array, out);
  } else {
    format_->encode(values, out, options_);
  }
  out.flush();
}

void MatrixTarget::sync() {
  if (is_synced_) return;
  file_ ? file_->sync() : folder_->sync();
  is_synced_ = true;
}

void MatrixTarget::publish() {
  sync();
  file_ ? file_->publish() : folder_->publish(marker_);
}

}  // namespace bsp::io
