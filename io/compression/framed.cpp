// Snappy and LZ4, whose raw blocks Hadoop wraps in frames: the decoded size, then chunks with their stored sizes.
#include <lz4.h>
#include <snappy-c.h>

#include <algorithm>

#include "io/compression/codec.hpp"
#include "io/seq/java_bytes.hpp"

namespace bsp::io {

namespace {

class Framed : public Compressor {
 public:
  /// `chunk_bytes` is the most that Hadoop's default buffers take. No chunk inflates by more than `most_ratio`.
  Framed(std::size_t chunk_bytes, std::size_t most_ratio) : chunk_bytes_(chunk_bytes), most_ratio_(most_ratio) {}

  void compress(std::span<const std::byte> raw, std::vector<std::byte>& out) final {
    seq::put(out, static_cast<std::int32_t>(raw.size()));
    while (!raw.empty()) {
      const std::string_view chunk = text_of(raw.first(std::min(raw.size(), chunk_bytes_)));
      packed_.resize(chunk.size() + chunk.size() / 6 + 64);
      const std::size_t size = pack(chunk, packed_);
      seq::put(out, static_cast<std::int32_t>(size));
      seq::put_bytes(out, std::as_bytes(std::span(packed_).first(size)));
      raw = raw.subspan(chunk.size());
    }
  }

  void decompress(std::span<const std::byte> stream, std::size_t limit, std::vector<std::byte>& out) final {
    std::size_t size = 0;
    for (seq::JavaReader in(stream); !in.empty();) {
      const std::size_t end = size + in.count();
      if (end > limit) too_large(limit);
      while (size < end) {
        const auto chunk = in.take(in.count());
        const std::size_t room = std::min(end - size, chunk.size() * most_ratio_);
        if (out.size() < size + room) out.resize(size + room);
        const std::size_t unpacked =
            room == 0 ? 0 : unpack(text_of(chunk), {reinterpret_cast<char*>(&out[size]), room});
        if (unpacked == 0) throw Malformed("compressed data is corrupt");
        size += unpacked;
      }
    }
    out.resize(size);
  }

 protected:
  /// Both return the bytes that they wrote, and `unpack` returns zero if it fails.
  virtual std::size_t pack(std::string_view raw, std::span<char> out) = 0;
  virtual std::size_t unpack(std::string_view chunk, std::span<char> out) = 0;

 private:
  std::size_t chunk_bytes_;
  std::size_t most_ratio_;
  std::vector<char> packed_;
};

struct Snappy final : Framed {
  Snappy() : Framed(218'422, 32) {}

  std::size_t pack(std::string_view raw, std::span<char> out) override {
    std::size_t size = out.size();
    ::snappy_compress(raw.data(), raw.size(), out.data(), &size);
    return size;
  }

  std::size_t unpack(std::string_view chunk, std::span<char> out) override {
    std::size_t size = out.size();
    return ::snappy_uncompress(chunk.data(), chunk.size(), out.data(), &size) == SNAPPY_OK ? size : 0;
  }
};

struct Lz4 final : Framed {
  Lz4() : Framed(261'100, 256) {}

  std::size_t pack(std::string_view raw, std::span<char> out) override {
    return ::LZ4_compress_default(raw.data(), out.data(), static_cast<int>(raw.size()), static_cast<int>(out.size()));
  }

  std::size_t unpack(std::string_view chunk, std::span<char> out) override {
    return std::max(0, ::LZ4_decompress_safe(chunk.data(), out.data(), static_cast<int>(chunk.size()),
                                             static_cast<int>(out.size())));
  }
};

}  // namespace

std::unique_ptr<Compressor> make_snappy() { return std::make_unique<Snappy>(); }
std::unique_ptr<Compressor> make_lz4() { return std::make_unique<Lz4>(); }

}  // namespace bsp::io
