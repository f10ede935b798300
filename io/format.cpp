#include "io/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include <bsp/io/lines.hpp>

namespace bsp::io {

extern const Format rows_format, npy_format, sequence_format, market_format, csv_format, tsv_format, txt_format;

namespace {

constexpr std::array formats{&rows_format, &npy_format, &sequence_format, &market_format,
                             &csv_format,  &tsv_format, &txt_format};

}  // namespace

const Format* format_by_extension(const std::filesystem::path& path) {
  const auto* found = std::ranges::find(formats, extension_of(path), &Format::extension);
  return found == formats.end() ? nullptr : *found;
}

const Format* recognise(const MappedFile& file) {
  for (const Format* format : formats) {
    if (format->recognises != nullptr && format->recognises(file.text())) return format;
  }
  if (const Format* named = format_by_extension(file.path); named != nullptr && named->recognises != nullptr) {
    if (file.text().starts_with("\xff\xfe")) require_text(file.text(), file.path);
    throw InputError(file.path, file.bytes().empty() ? "is empty, so it was cut short or never written"
                                                     : fmt::format("does not start like a {} file", named->extension));
  }
  require_text(file.text(), file.path);
  return nullptr;
}

const Format& format_for(const std::filesystem::path& output) {
  if (const Format* format = format_by_extension(output)) return *format;
  std::string known;
  for (const Format* format : formats) known += fmt::format("{}{}", known.empty() ? "" : ", ", format->extension);
  throw InputError(output, "the name of an output must end in one of " + known);
}

std::unique_ptr<MatrixSource> open_matrix(SharedFile file, const ReadOptions& options) {
  const Format* format = recognise(*file);
  if (format != nullptr && !options.layout_of(file->path).columns.empty()) {
    throw InputError(
        file->path,
        fmt::format("is a {} file, and --columns applies to delimited text; for one input, give --columns FILE=COLUMNS",
                    format->extension));
  }
  return (format == nullptr ? txt_format : *format).open_matrix(std::move(file), options);
}

bool is_binary_matrix(const std::filesystem::path& path) {
  try {
    const auto file = std::make_shared<MappedFile>(path);
    return npy_format.recognises(file->text()) || (rows_format.recognises(file->text()) && !open_records(file));
  } catch (const InputError&) {
    return false;
  }
}

std::unique_ptr<RecordFile> open_records(SharedFile file) {
  const Format* format = recognise(*file);
  return format == nullptr || format->open_records == nullptr ? nullptr : format->open_records(std::move(file));
}

std::uint64_t dense_bytes(Shape shape, const std::filesystem::path& file, ElementType type) {
  constexpr std::uint64_t most_entries = std::uint64_t{1} << 48;
  if (std::max(shape.rows, shape.cols) > most_entries || (shape.cols != 0 && shape.rows > most_entries / shape.cols)) {
    throw InputError(file, fmt::format("{} x {} is past the limit of 2^48 entries", shape.rows, shape.cols));
  }
  return shape.rows * shape.cols * size_of(type);
}

Range in_proportion(Range bytes, std::size_t size, std::size_t count) {
  __extension__ using Wide = unsigned __int128;
  const auto scale = [&](std::size_t offset) { return static_cast<std::size_t>(Wide{offset} * count / size); };
  return {scale(bytes.begin), scale(bytes.end)};
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

}  // namespace bsp::io
