#pragma once

#include "io/seq/container.hpp"

namespace bsp::io::seq {

/// Throws InputError if the options name no codec. Null for none.
const HadoopCodec* chosen_codec(const SequenceFileOptions& options);

/// Encodes a SequenceFile in runs, each behind a sync marker. Runs are independent, so threads can share the work.
class Encoder {
 public:
  /// A job must repeat bit for bit, so the sync value is not random. It comes from `volume`, the size of the
  /// contents, which sets it apart from that of any file that is stored inside this one.
  Encoder(std::string_view key_class, std::string_view value_class, const SequenceFileOptions& options,
          std::uint64_t volume);

  [[nodiscard]] std::span<const std::byte> header() const { return header_; }
  /// The raw bytes that a run should hold: Hadoop's defaults for a block, and between markers.
  [[nodiscard]] std::size_t run_bytes() const { return blocks_ ? 1'000'000 : 102'400; }

 private:
  friend class Run;

  const HadoopCodec* codec_;
  bool blocks_;
  std::vector<std::byte> marker_;
  std::vector<std::byte> header_;
};

class Run {
 public:
  explicit Run(const Encoder& encoder)
      : encoder_(&encoder), compressor_(encoder.codec_ ? encoder.codec_->make() : nullptr) {}

  /// Throws std::length_error for a record that could not be read back.
  void add(Record record);
  [[nodiscard]] bool full() const { return raw_bytes_ >= encoder_->run_bytes(); }
  /// Appends the run, if it has any records, and starts another.
  void close(std::vector<std::byte>& out);

 private:
  const Encoder* encoder_;
  std::unique_ptr<Compressor> compressor_;
  /// A block's four sections. Without blocks, the first holds the records.
  std::array<std::vector<std::byte>, 4> sections_;
  std::vector<std::byte> packed_;
  std::size_t records_ = 0;
  std::size_t raw_bytes_ = 0;
};

}  // namespace bsp::io::seq
