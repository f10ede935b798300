#include "io/compression/gunzip.hpp"

#include <fmt/format.h>

#include <bsp/io/error.hpp>
#include <bsp/io/lines.hpp>

#include "io/compression/codec.hpp"

namespace bsp::io {

bool gunzip(const MappedFile& file, const File& text, std::uint64_t most_bytes) {
  constexpr std::size_t longest_line = std::size_t{256} << 20;
  const auto gzip = make_gzip();
  gzip->start(file.bytes());
  std::vector<std::byte> buffer(std::size_t{1} << 20);
  std::size_t written = 0;
  std::size_t line = 0;
  try {
    while (const std::size_t size = gzip->read(buffer)) {
      const std::string_view piece = text_of(std::span(buffer).first(size));
      if (piece.find('\0') != std::string_view::npos) {
        throw InputError(file.path, "is gzipped, and what it holds is not UTF-8 text; unpack it first");
      }
      line = std::min(piece.find('\n'), piece.find('\r')) == std::string_view::npos ? line + size : 0;
      if (line > longest_line) throw Malformed("a line is past the limit of 256 MiB");
      if (written + size > most_bytes) return false;
      text.require_room(size);
      text.write_at(std::exchange(written, written + size), bytes_of(piece));
    }
  } catch (const Malformed& error) {
    throw InputError(file.path, fmt::format("after {} bytes of text: {}", written, error.what()));
  }
  return true;
}

}  // namespace bsp::io
