#include "io/compression/codec.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace bsp::io {

namespace {

template <auto make>
std::unique_ptr<Compressor> any() {
  return make();
}

constexpr std::array codecs{HadoopCodec{"zlib", "org.apache.hadoop.io.compress.DefaultCodec", any<make_zlib>},
                            HadoopCodec{"zlib", "org.apache.hadoop.io.compress.DeflateCodec", any<make_zlib>},
                            HadoopCodec{"gzip", "org.apache.hadoop.io.compress.GzipCodec", any<make_gzip>},
                            HadoopCodec{"bzip2", "org.apache.hadoop.io.compress.BZip2Codec", any<make_bzip2>},
                            HadoopCodec{"zstd", "org.apache.hadoop.io.compress.ZStandardCodec", any<make_zstd>},
                            HadoopCodec{"snappy", "org.apache.hadoop.io.compress.SnappyCodec", make_snappy},
                            HadoopCodec{"lz4", "org.apache.hadoop.io.compress.Lz4Codec", make_lz4}};

}  // namespace

const HadoopCodec* find_codec(std::string_view name) {
  const auto* found = std::ranges::find_if(
      codecs, [&](const HadoopCodec& codec) { return codec.name == name || codec.java_class == name; });
  return found == codecs.end() ? nullptr : found;
}

void Compressor::too_large(std::size_t limit) {
  throw Malformed("compressed data inflates past the " + std::to_string(limit) + " bytes that it may hold");
}

void StreamCompressor::start(std::span<const std::byte> stream) {
  reset();
  rest_ = stream;
  ended_ = false;
}

std::size_t StreamCompressor::read(std::span<std::byte> out) {
  const std::size_t room = out.size();
  while (!out.empty() && (!ended_ || !rest_.empty())) {
    if (ended_) reset();
    const std::size_t before = rest_.size() + out.size();
    ended_ = step(rest_, out);
    if (!ended_ && rest_.size() + out.size() == before) throw Malformed("compressed data is cut short");
  }
  return room - out.size();
}

void StreamCompressor::decompress(std::span<const std::byte> stream, std::size_t limit, std::vector<std::byte>& out) {
  // What is larger is first only measured, so that a stream without end never takes more memory than this.
  constexpr std::size_t trusted_bytes = std::size_t{16} << 20;
  start(stream);
  out.resize(std::max<std::size_t>(out.size() + 1, 256));
  std::size_t size = read(out);
  while (size == out.size() && size <= std::min(limit, trusted_bytes / 2)) {
    out.resize(2 * size);
    size += read(std::span(out).subspan(size));
  }
  const bool whole = size < out.size();
  for (std::size_t more = whole ? 0 : 1; more != 0 && size <= limit; size += more) more = read(out);
  if (size > limit) too_large(limit);
  out.resize(size);
  if (whole) return;
  start(stream);
  read(out);
}

}  // namespace bsp::io
