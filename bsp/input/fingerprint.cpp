#include "bsp/input/fingerprint.hpp"

#include <fcntl.h>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>

#include "bsp/input/pins.hpp"
#include "io/checksum.hpp"
#include "io/input_files.hpp"
#include "io/storage.hpp"

namespace bsp::input {

namespace {

std::uint64_t combined(const std::vector<std::uint64_t>& sums) { return io::checksum(std::as_bytes(std::span(sums))); }

std::uint64_t stamp_file(const io::File& file) {
  constexpr std::uint64_t sample_bytes = 4096;
  ::posix_fadvise(file.fd(), 0, 0, POSIX_FADV_RANDOM);  // No reading ahead.
  const std::uint64_t size = file.size();
  std::vector<std::uint64_t> sums{size};
  std::vector<std::byte> sample(std::min(size, sample_bytes));
  for (const std::uint64_t offset : {std::uint64_t{0}, (size - sample.size()) / 2, size - sample.size()}) {
    file.read_at(offset, sample);
    sums.push_back(io::checksum(sample));
  }
  return combined(sums);
}

std::uint64_t fingerprint_file(const io::File& file, bool made_anew, int threads) {
  constexpr std::size_t piece_bytes = std::size_t{1} << 20;
  if (!made_anew && file.size() > std::uint64_t{1} << 30) {
    return stamp_file(file) + std::filesystem::last_write_time(file.name()).time_since_epoch().count();
  }
  const io::MappedFile mapped(file);
  std::vector<std::uint64_t> sums((mapped.bytes().size() + piece_bytes - 1) / piece_bytes);
  io::parallel_for(threads, {0, sums.size()}, [&](io::Range mine) {
    for (std::size_t piece = mine.begin; piece < mine.end; ++piece) {
      sums[piece] = io::checksum(io::bytes_of(mapped.text().substr(piece * piece_bytes, piece_bytes)));
    }
  });
  return combined(sums);
}

}  // namespace

wire::Stamp stamp(const std::filesystem::path& path) {
  const io::FileSet input(io::look_up(path));
  const bool has_many_files = input.is_zarr();
  std::vector<std::uint64_t> contents;
  std::vector<std::uint64_t> identity;
  for (const io::Object& object : input.all_files()) {
    const io::File file = io::File::open(object.path);
    const FileIdentity found = identify(file);
    contents.insert(contents.end(), {io::checksum(io::bytes_of(object.path)), found.size, found.modified,
                                     has_many_files ? 0 : stamp_file(file)});
    identity.insert(identity.end(), {found.inode, found.changed});
  }
  return {combined(contents), combined(identity)};
}

std::uint64_t fingerprint(const std::filesystem::path& path, bool made_anew, int threads) {
  const io::FileSet input(io::look_up(path));
  std::vector<std::uint64_t> sums;
  const auto add = [&](const std::filesystem::path& file) {
    sums.push_back(fingerprint_file(io::File::open(file), made_anew, threads));
  };
  if (!input.is_zarr()) {
    std::ranges::for_each(io::input_files(input), add);
    return combined(sums);
  }
  // The name of a chunk says where its values go.
  for (const io::Object& file : input.all_files()) {
    sums.push_back(io::checksum(io::bytes_of(file.path.substr(path.native().size()))));
    add(file.path);
  }
  return combined(sums);
}

std::uint64_t fingerprint(const std::filesystem::path& path, const io::Listing& listing) {
  const std::vector<io::Object>& objects = listing.objects;
  // An array's name may follow a query, and is then missing from the job's recorded flags.
  std::vector<std::uint64_t> sums{io::checksum(io::bytes_of(listing.array))};
  for (auto object = std::ranges::lower_bound(objects, path.native(), {}, &io::Object::path);
       object != objects.end() && object->path.starts_with(path.native()); ++object)
    sums.insert(sums.end(), {object->size,
                             io::checksum(io::bytes_of(object->path.substr(path.native().size()) + object->version))});
  return combined(sums);
}

std::uint64_t fingerprint(const std::filesystem::path& path, const io::Window& window, int threads) {
  constexpr std::size_t piece_entries = std::size_t{1} << 16;
  const auto storage = io::window_storage(std::make_shared<io::MappedFile>(path), window);
  const ConstMatrixRef entries = storage->entries();
  const std::size_t width = std::clamp<std::size_t>(entries.cols, 1, piece_entries);
  const std::size_t height = piece_entries / width;
  const std::size_t across = (entries.cols + width - 1) / width;
  std::vector<std::uint64_t> sums((entries.rows + height - 1) / height * across);
  io::parallel_for(threads, {0, sums.size()}, [&](io::Range mine) {
    std::vector<std::byte> bytes;
    for (std::size_t piece = mine.begin; piece < mine.end; ++piece) {
      const std::size_t row = piece / across * height;
      const std::size_t col = piece % across * width;
      const auto part =
          entries.part(row, col, std::min(height, entries.rows - row), std::min(width, entries.cols - col));
      bytes.resize(part.rows * part.cols * size_of(part.type));
      convert(part, {bytes.data(), part.type, part.rows, part.cols});
      sums[piece] = io::checksum(bytes);
    }
  });
  sums.insert(sums.end(), {entries.rows, entries.cols, static_cast<std::uint64_t>(entries.type)});
  return combined(sums);
}

}  // namespace bsp::input
