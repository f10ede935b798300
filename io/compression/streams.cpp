// zlib, gzip, bzip2 and Zstandard, whose streams Hadoop stores as the libraries make them.
#define ZLIB_CONST
#include <bzlib.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <string>

#include "io/compression/codec.hpp"

namespace bsp::io {

namespace {

/// zlib and bzip2 count in 32 bits.
unsigned clipped(std::size_t size) { return static_cast<unsigned>(std::min<std::size_t>(size, 1U << 30)); }

/// Appends what `write` puts into a buffer of `bound` bytes, and says it has.
template <class Write>
void append_bounded(std::vector<std::byte>& out, std::size_t bound, Write write) {
  const std::size_t start = out.size();
  out.resize(start + bound);
  out.resize(start + write(out.data() + start));
}

class Zlib final : public StreamCompressor {
 public:
  explicit Zlib(int window_bits) : window_bits_(window_bits) {
    if (::inflateInit2(&inflater_, window_bits) != Z_OK) throw std::bad_alloc();
  }
  ~Zlib() override {
    ::inflateEnd(&inflater_);
    ::deflateEnd(&deflater_);
  }

  void compress(std::span<const std::byte> raw, std::vector<std::byte>& out) override {
    if (::deflateReset(&deflater_) != Z_OK &&
        ::deflateInit2(&deflater_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits_, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
    const std::size_t bound = ::deflateBound(&deflater_, raw.size());
    append_bounded(out, bound, [&](std::byte* room) {
      point(deflater_, raw, {room, bound});
      if (::deflate(&deflater_, Z_FINISH) != Z_STREAM_END) throw std::runtime_error("zlib cannot compress");
      return deflater_.total_out;
    });
  }

 private:
  static void point(z_stream& stream, std::span<const std::byte> in, std::span<std::byte> out) {
    stream.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream.avail_in = clipped(in.size());
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = clipped(out.size());
  }

  void reset() override { ::inflateReset(&inflater_); }

  bool step(std::span<const std::byte>& in, std::span<std::byte>& out) override {
    point(inflater_, in, out);
    const int result = ::inflate(&inflater_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      throw Malformed(std::string("compressed data is corrupt: ") + (inflater_.msg ? inflater_.msg : ::zError(result)));
    }
    in = in.subspan(clipped(in.size()) - inflater_.avail_in);
    out = out.subspan(clipped(out.size()) - inflater_.avail_out);
    return result == Z_STREAM_END;
  }

  int window_bits_;
  z_stream inflater_{};
  z_stream deflater_{};
};

class Bzip2 final : public StreamCompressor {
 public:
  ~Bzip2() override { ::BZ2_bzDecompressEnd(&stream_); }

  void compress(std::span<const std::byte> raw, std::vector<std::byte>& out) override {
    unsigned size = clipped(raw.size() + raw.size() / 100 + 600);
    append_bounded(out, size, [&](std::byte* room) {
      char none = 0;
      if (::BZ2_bzBuffToBuffCompress(chars(room), &size, raw.empty() ? &none : chars(raw.data()), clipped(raw.size()),
                                     9, 0, 0) != BZ_OK) {
        throw std::runtime_error("bzip2 cannot compress");
      }
      return size;
    });
  }

 private:
  static char* chars(const std::byte* bytes) { return reinterpret_cast<char*>(const_cast<std::byte*>(bytes)); }

  void reset() override {
    ::BZ2_bzDecompressEnd(&stream_);
    if (::BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  bool step(std::span<const std::byte>& in, std::span<std::byte>& out) override {
    stream_.next_in = chars(in.data());
    stream_.avail_in = clipped(in.size());
    stream_.next_out = chars(out.data());
    stream_.avail_out = clipped(out.size());
    const int result = ::BZ2_bzDecompress(&stream_);
    if (result != BZ_OK && result != BZ_STREAM_END) throw Malformed("bzip2 data is corrupt");
    in = in.subspan(clipped(in.size()) - stream_.avail_in);
    out = out.subspan(clipped(out.size()) - stream_.avail_out);
    return result == BZ_STREAM_END;
  }

  bz_stream stream_{};
};

class Zstd final : public StreamCompressor {
 public:
  void compress(std::span<const std::byte> raw, std::vector<std::byte>& out) override {
    ::ZSTD_CCtx_setParameter(encoder_.get(), ZSTD_c_checksumFlag, 1);
    const std::size_t bound = ::ZSTD_compressBound(raw.size());
    append_bounded(out, bound, [&](std::byte* room) {
      const std::size_t size = ::ZSTD_compress2(encoder_.get(), room, bound, raw.data(), raw.size());
      if (::ZSTD_isError(size) != 0) throw std::runtime_error(::ZSTD_getErrorName(size));
      return size;
    });
  }

 private:
  void reset() override { ::ZSTD_DCtx_reset(decoder_.get(), ZSTD_reset_session_only); }

  bool step(std::span<const std::byte>& in, std::span<std::byte>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t result = ::ZSTD_decompressStream(decoder_.get(), &to, &from);
    if (::ZSTD_isError(result) != 0) {
      throw Malformed(std::string("Zstandard data is corrupt: ") + ::ZSTD_getErrorName(result));
    }
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    return result == 0;
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&::ZSTD_freeCCtx)> encoder_{::ZSTD_createCCtx(), ::ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, decltype(&::ZSTD_freeDCtx)> decoder_{::ZSTD_createDCtx(), ::ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<StreamCompressor> make_zlib() { return std::make_unique<Zlib>(MAX_WBITS); }
std::unique_ptr<StreamCompressor> make_gzip() { return std::make_unique<Zlib>(MAX_WBITS + 16); }
std::unique_ptr<StreamCompressor> make_bzip2() { return std::make_unique<Bzip2>(); }
std::unique_ptr<StreamCompressor> make_zstd() { return std::make_unique<Zstd>(); }

}  // namespace bsp::io
