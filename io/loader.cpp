#include "io/loader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <bsp/io/parallel.hpp>

#include "io/compression/gunzip.hpp"
#include "io/input_files.hpp"
#include "io/on_demand.hpp"
#include "io/stacked.hpp"
#include "io/store/location.hpp"
#include "io/store/mirror.hpp"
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
  const SharedFile largest = std::ranges::max(parts, {}, [](const SharedFile& part) { return part->size(); });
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
  std::shared_ptr<const MatrixStorage> as_is = stored;
  if (window) as_is = window_storage(file, *window);
  if (decoded) as_is = plain_storage(file, 0, *decoded);
  return transposed ? transposed_storage(std::move(as_is)) : as_is;
}

Matrix Loaded::matrix(const ReadOptions& options, std::function<File()> open_widened) const {
  const auto entries = storage();
  return Matrix(entries, std::make_shared<Widened>(entries, options, std::move(open_widened)),
                one_dimensional && !transposed);
}

Matrix Loader::matrix_of(const Loaded& loaded) {
  const ConstMatrixRef entries = loaded.storage()->entries();
  const bool fits = needs_widening(entries) && reserve_for_widening({entries.rows, entries.cols});
  return loaded.matrix(
      options_, [fits, scratch = options_.scratch_dir] { return fits ? File::memory(0) : File::scratch(scratch); });
}

File Loader::file_for_widening(Shape shape) {
  return reserve_for_widening(shape) ? File::memory(0) : File::scratch(options_.scratch_dir);
}

bool Loader::reserve_for_widening(Shape shape) {
  const std::uint64_t bytes = shape.rows * shape.cols * sizeof(double);
  if (!has_room_for(bytes)) return false;
  reserved_bytes_ += bytes;
  return true;
}

std::uint64_t Loader::bytes_held() {
  std::erase_if(in_memory_, [](const auto& held) { return held.first.expired(); });
  std::uint64_t bytes = 0;
  for (const auto& [holder, size] : in_memory_) bytes += size;
  return bytes;
}

SharedFile Loader::keep_in_memory(File copy, const std::filesystem::path& name) {
  SharedFile file = keep(std::move(copy), name);
  in_memory_.emplace_back(file, file->size());
  return file;
}

SharedFileSet Loader::find(const std::filesystem::path& path) {
  if (!is_url(path)) return files_of(look_up(path));
  if (const auto known = urls_.find(path); known != urls_.end()) return known->second;
  SharedFileSet files = files_of(look_up(path));
  // Layouts are kept under names that lack the query.
  for (const auto& [url, known] : urls_) {
    if (known->name() == files->name() && known->path() != files->path() &&
        options_.text_by_path.contains(files->name()))
      throw InputError(files->name(),
                       "a flag for one input cannot tell apart two addresses that differ only in their queries");
  }
  return urls_[path] = std::move(files);
}

SharedFileSet Loader::files_of(Listing listing) {
  if (!is_url(listing.path)) return std::make_shared<FileSet>(std::move(listing));
  std::uint64_t bytes = 0;
  for (const Object& object : listing.objects) bytes += object.size;
  const bool fits = has_room_for(bytes);
  auto mirror =
      std::make_shared<Mirror>(store_for(listing.path), listing.objects,
                               fits ? File::memory(0) : File::scratch(options_.scratch_dir), options_.cache_bytes);
  if (fits) in_memory_.emplace_back(mirror, bytes);
  return std::make_shared<FileSet>(std::move(listing), std::move(mirror));
}

SharedFile Loader::open(const FileSet& input, const std::filesystem::path& file) {
  const bool is_copied = options_.mode != ReadMode::mmap && input.mirror() == nullptr;
  SharedFile opened = is_copied ? read_whole(File::open(file), input.name_of(file)) : input.open(file);
  if (is_gzip(opened->start())) opened = unpack(*opened);
  if (options_.lock_memory) opened->lock();
  return opened;
}

SharedFile Loader::open(const std::filesystem::path& path) {
  const SharedFileSet input = find(path);
  if (input->listing().is_directory) throw InputError(input->name(), "is a directory, not a file");
  return open(*input, input->path());
}

SharedFile Loader::open_for_records(const FileSet& input, const std::filesystem::path& file) {
  SharedFile opened = open(input, file);
  if (is_typed_table(*opened)) {
    File text = File::scratch(options_.scratch_dir);
    with_its_plugin(*recognise(*opened), opened->path).write_as_text(opened, text);
    return keep(std::move(text), opened->path.string() + " as text");
  }
  const auto sparse = open_binary_sparse(opened);
  if (!sparse) return opened;
  File text = File::scratch(options_.scratch_dir);
  sparse->write_as_market(text);
  // Under its own name the text would be taken for the binary format again.
  return keep(std::move(text), opened->path.string() + " as Matrix Market");
}

SharedFile Loader::unpack(const MappedFile& gzipped) {
  const bool in_memory = options_.mode != ReadMode::mmap;
  File text = in_memory ? File::memory(0) : File::scratch(options_.scratch_dir);
  if (!gunzip(gzipped, text, in_memory ? bytes_free() : UINT64_MAX))
    refuse_to_copy(gzipped.path, fmt::format("over {} bytes of memory for its unpacked text", bytes_free()));
  return in_memory ? keep_in_memory(std::move(text), gzipped.path) : keep(std::move(text), gzipped.path);
}

void Loader::refuse_to_copy(const std::filesystem::path& path, const std::string& need) {
  throw InputError(path, fmt::format("--read-mode {} needs {}, and has {}; raise --memory, or use --read-mode mmap",
                                     options_.mode == ReadMode::read ? "read" : "direct", need, bytes_free()));
}

SharedFile Loader::read_whole(const File& source, const std::filesystem::path& name) {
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
  return keep_in_memory(std::move(copy), name);
}

std::unique_ptr<MatrixSource> Loader::open_matrix(const SharedFileSet& input) {
  if (input->is_zarr()) return open_zarr(input, options_);
  if (input->listing().is_directory) return open_parts(*input);
  return io::open_matrix(open(*input, input->path()), options_, input->listing().array);
}

std::unique_ptr<MatrixSource> Loader::open_parts(const FileSet& input) {
  const std::vector<std::filesystem::path> paths = input_files(input, options_);
  fetch_starts(input, paths);
  std::vector<SharedFile> parts;
  parts.reserve(paths.size());
  for (const auto& part : paths) parts.push_back(open(input, part));
  const auto filled = std::ranges::find_if(parts, [](const SharedFile& part) { return part->size() != 0; });
  if (filled == parts.end()) throw InputError(input.name(), "holds only empty files");
  const Format* format = recognise(**filled);
  if (format != nullptr && format->open_parts != nullptr && input.listing().array.empty()) {
    if (auto source = format->open_parts(input.name(), parts)) return source;
  }
  if (format == nullptr) drop_parts_without_rows(parts, options_);
  return stacked(parts, options_, input.listing().array);
}

Loaded Loader::load_matrix(const SharedFileSet& input, bool transpose) {
  const SharedFile file = input->listing().is_directory ? nullptr : open(*input, input->path());
  auto source = file ? io::open_matrix(file, options_, input->listing().array) : open_matrix(input);
  Loaded loaded{.file = file,
                .transposed = transpose,
                .one_dimensional = source->is_one_dimensional(),
                .stored = source->in_place()};
  if (loaded.stored) return loaded;
  const std::uint64_t bytes = dense_bytes(source->shape(), input->name(), source->element_type());
  if (source->chunks() == nullptr || bytes == 0 || options_.mode != ReadMode::mmap || options_.lock_memory) {
    loaded.file = decode(*source, input->name());
    loaded.decoded.emplace(source->shape(), source->element_type());
    return loaded;
  }
  const bool fits = has_room_for(bytes);
  loaded.file = nullptr;
  loaded.chunks = std::make_shared<File>(fits ? File::memory(0) : File::scratch(options_.scratch_dir));
  loaded.stored = decoded_on_demand(std::move(source), input->name(), loaded.chunks->duplicate(), options_);
  if (fits) in_memory_.emplace_back(loaded.stored, bytes);
  return loaded;
}

SharedFile Loader::decode(const MatrixSource& source, const std::filesystem::path& name) {
  const Shape shape = source.shape();
  const std::uint64_t bytes = dense_bytes(shape, name, source.element_type());
  const bool fits = has_room_for(bytes);
  File values = fits ? File::memory(bytes) : File::scratch(options_.scratch_dir);
  try {
    if (!fits) values.resize(bytes);
  } catch (const InputError& error) {
    refuse_to_decode(name, shape, error);
  }
  {
    const Mapping mapping(values, Mapping::Access::write);
    if (fits && source.chunks() != nullptr) {
      parallel_for(options_.threads, {0, bytes},
                   [&](Range some) { populate_in_huge_pages(mapping.writable().subspan(some.begin, some.size())); });
    }
    source.decode_into({mapping.writable().data(), source.element_type(), shape.rows, shape.cols}, options_);
  }
  SharedFile file = fits ? keep_in_memory(std::move(values), name) : keep(std::move(values), name);
  if (options_.lock_memory) file->lock();
  return file;
}

}  // namespace bsp::io
