#include "io/loader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <bsp/io/parallel.hpp>

#include "io/compression/gunzip.hpp"
#include "io/input_files.hpp"
#include "io/stacked.hpp"
#include "io/widened.hpp"

namespace bsp::io {

namespace {

/// A multiple of every block size that O_DIRECT may ask for.
constexpr std::size_t read_bytes = std::size_t{4} << 20;

SharedFile keep(File copy, const std::filesystem::path& name) {
  auto file = std::make_shared<MappedFile>(copy, name);
  file->copy = std::move(copy);
  return file;
}

/// For a partition with no rows, Spark writes an empty text file, or the header alone.
void drop_parts_without_rows(std::vector<SharedFile>& parts, const ReadOptions& options) {
  const SharedFile largest = std::ranges::max(parts, {}, [](const SharedFile& part) { return part->bytes().size(); });
  std::erase_if(parts, [&](const SharedFile& part) {
    const std::string_view text = part->text();
    if (part == largest || text.find('\n') + 1 != text.size() || !largest->text().starts_with(text)) return false;
    try {
      return text.empty() || open_matrix(part, options)->shape().rows == 0;
    } catch (const InputError&) {
      return true;
    }
  });
}

}  // namespace

std::shared_ptr<const MatrixStorage> Loaded::storage() const {
  std::shared_ptr<const MatrixStorage> stored;
  if (window) {
    stored = window_storage(file, *window);
  } else {
    stored = decoded ? plain_storage(file, 0, *decoded) : io::open_matrix(file)->in_place();
  }
  if (!stored) throw InputError(file->path, "has changed since it was opened");
  return transposed ? transposed_storage(std::move(stored)) : stored;
}

Matrix Loaded::matrix(const ReadOptions& options, std::function<File()> open_widened) const {
  const auto stored = storage();
  return Matrix(stored, std::make_shared<Widened>(stored, options, std::move(open_widened)),
                one_dimensional && !transposed);
}

Matrix Loader::matrix_of(const Loaded& loaded) {
  const ConstMatrixRef entries = loaded.storage()->entries();
  const bool fits = !entries.has_rows_of(ElementType::f64) && reserve_for_widening({entries.rows, entries.cols});
  return loaded.matrix(
      options_, [fits, scratch = options_.scratch_dir] { return fits ? File::memory(0) : File::scratch(scratch); });
}

File Loader::file_for_widening(Shape shape) {
  return reserve_for_widening(shape) ? File::memory(0) : File::scratch(options_.scratch_dir);
}

bool Loader::reserve_for_widening(Shape shape) {
  const std::uint64_t bytes = shape.rows * shape.cols * sizeof(double);
  if (bytes + reserved_bytes_ + bytes_held() > options_.memory) return false;
  reserved_bytes_ += bytes;
  return true;
}

std::uint64_t Loader::bytes_held() {
  std::erase_if(in_memory_, [](const auto& file) { return file.expired(); });
  std::uint64_t bytes = 0;
  for (const auto& held : in_memory_) {
    if (const SharedFile file = held.lock()) bytes += file->bytes().size();
  }
  return bytes;
}

SharedFile Loader::open(const std::filesystem::path& path) {
  const File source = File::open(path);
  SharedFile file = options_.mode == ReadMode::mmap ? std::make_shared<MappedFile>(source) : read_whole(source);
  if (is_gzip(file->text())) file = unpack(*file);
  if (options_.lock_memory) file->lock();
  return file;
}

SharedFile Loader::unpack(const MappedFile& gzipped) {
  const bool in_memory = options_.mode != ReadMode::mmap;
  File text = in_memory ? File::memory(0) : File::scratch(options_.scratch_dir);
  if (!gunzip(gzipped, text, in_memory ? bytes_free() : UINT64_MAX))
    refuse_to_copy(gzipped.path, fmt::format("over {} bytes of memory for its unpacked text", bytes_free()));
  SharedFile file = keep(std::move(text), gzipped.path);
  if (in_memory) in_memory_.push_back(file);
  return file;
}

void Loader::refuse_to_copy(const std::filesystem::path& path, const std::string& need) {
  throw InputError(path, fmt::format("--read-mode {} needs {}, and has {}; raise --memory, or use --read-mode mmap",
                                     options_.mode == ReadMode::read ? "read" : "direct", need, bytes_free()));
}

SharedFile Loader::read_whole(const File& source) {
  const std::uint64_t size = source.size();
  if (size > bytes_free()) refuse_to_copy(source.name(), fmt::format("{} bytes of memory for it", size));
  if (options_.mode == ReadMode::direct && ::fcntl(source.fd(), F_SETFL, O_DIRECT) != 0) {
    throw InputError(source.name(), "its file system has no O_DIRECT; use --read-mode read");
  }
  // Whole reads only, so that the last is aligned too. The padding is never touched, and is cut off afterwards.
  const std::size_t reads = (size + read_bytes - 1) / read_bytes;
  File copy = File::memory(reads * read_bytes);
  const Mapping buffer(copy, Mapping::Access::write);
  parallel_for(options_.threads, {0, reads}, [&](Range mine) {
    for (std::size_t at = mine.begin * read_bytes; at < std::min(size, mine.end * read_bytes);) {
      const std::size_t wanted = std::min(read_bytes, (size - at + 0xffff) & ~std::size_t{0xffff});
      populate_in_huge_pages(buffer.writable().subspan(at, wanted));
      const ssize_t moved = ::pread(source.fd(), buffer.writable().data() + at, wanted, static_cast<off_t>(at));
      if (moved < 0 && errno == EINTR) continue;
      if (moved <= 0) {
        throw InputError(source.name(), moved < 0 ? "cannot read: " + errno_text() : "was cut short as it was read");
      }
      at += static_cast<std::size_t>(moved);
    }
  });
  copy.resize(size, File::Space::sparse);
  SharedFile file = keep(std::move(copy), source.name());
  in_memory_.push_back(file);
  return file;
}

std::unique_ptr<MatrixSource> Loader::open_matrix(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error) ? open_parts(path) : io::open_matrix(open(path), options_);
}

std::unique_ptr<MatrixSource> Loader::open_parts(const std::filesystem::path& path) {
  std::vector<SharedFile> parts;
  for (const auto& part : input_files(path, options_)) parts.push_back(open(part));
  const auto filled = std::ranges::find_if(parts, [](const SharedFile& part) { return !part->bytes().empty(); });
  if (filled == parts.end()) throw InputError(path, "holds only empty files");
  const Format* format = recognise(**filled);
  if (format != nullptr && format->open_parts != nullptr) {
    if (auto source = format->open_parts(path, parts)) return source;
  }
  if (format == nullptr) drop_parts_without_rows(parts, options_);
  return stacked(parts, options_);
}

Loaded Loader::load_matrix(const std::filesystem::path& path, bool transpose) {
  std::error_code error;
  const SharedFile file = std::filesystem::is_directory(path, error) ? nullptr : open(path);
  const auto source = file ? io::open_matrix(file, options_) : open_parts(path);
  Loaded loaded{.file = file, .transposed = transpose, .one_dimensional = source->is_one_dimensional()};
  if (source->in_place()) return loaded;
  loaded.file = decode(*source, path);
  loaded.decoded.emplace(source->shape(), source->element_type());
  return loaded;
}

SharedFile Loader::decode(const MatrixSource& source, const std::filesystem::path& name) {
  const Shape shape = source.shape();
  const std::uint64_t bytes = dense_bytes(shape, name, source.element_type());
  const bool fits = bytes + reserved_bytes_ + bytes_held() <= options_.memory;
  File values = fits ? File::memory(bytes) : File::scratch(options_.scratch_dir);
  try {
    if (!fits) values.resize(bytes);
  } catch (const InputError& error) {
    refuse_to_decode(name, shape, error);
  }
  {
    const Mapping mapping(values, Mapping::Access::write);
    source.decode_into({mapping.writable().data(), source.element_type(), shape.rows, shape.cols}, options_);
  }
  SharedFile file = keep(std::move(values), name);
  if (fits) in_memory_.push_back(file);
  if (options_.lock_memory) file->lock();
  return file;
}

}  // namespace bsp::io
