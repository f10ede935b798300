// Hadoop's compression codecs, each by its own library.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace bsp::io {

/// Some bytes are not what their format says. Whoever knows the file and the place adds them.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Keeps a library's state between streams, so one thread at a time may use it.
class Compressor {
 public:
  virtual ~Compressor() = default;
  /// Appends one whole stream.
  virtual void compress(std::span<const std::byte> raw, std::vector<std::byte>& out) = 0;
  /// Replaces `out` with what one whole stream holds. Throws Malformed, in little memory if that is over `limit`.
  virtual void decompress(std::span<const std::byte> stream, std::size_t limit, std::vector<std::byte>& out) = 0;

 protected:
  [[noreturn]] static void too_large(std::size_t limit);
};

/// A codec whose library decodes a piece at a time.
class StreamCompressor : public Compressor {
 public:
  void decompress(std::span<const std::byte> stream, std::size_t limit, std::vector<std::byte>& out) final;

  void start(std::span<const std::byte> stream);
  /// Fills `out`, unless the stream ends first, and returns the bytes given. Throws Malformed.
  std::size_t read(std::span<std::byte> out);

 protected:
  virtual void reset() = 0;
  /// Takes what it uses off the front of both spans. Returns true at the end of a member or a frame.
  virtual bool step(std::span<const std::byte>& in, std::span<std::byte>& out) = 0;

 private:
  std::span<const std::byte> rest_;
  bool ended_ = false;
};

std::unique_ptr<StreamCompressor> make_zlib();
std::unique_ptr<StreamCompressor> make_gzip();
std::unique_ptr<StreamCompressor> make_bzip2();
std::unique_ptr<StreamCompressor> make_zstd();
std::unique_ptr<Compressor> make_snappy();
std::unique_ptr<Compressor> make_lz4();

struct HadoopCodec {
  std::string_view name;
  std::string_view java_class;
  std::unique_ptr<Compressor> (*make)();
};

/// By its short name or by its Java class. Null if there is none.
const HadoopCodec* find_codec(std::string_view name);

}  // namespace bsp::io
