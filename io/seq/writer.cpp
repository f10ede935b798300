#include "io/seq/writer.hpp"

#include "io/checksum.hpp"

namespace bsp::io::seq {

const HadoopCodec* chosen_codec(const SequenceFileOptions& options) {
  const HadoopCodec* codec = find_codec(options.codec);
  if (codec == nullptr && options.codec != "none") throw InputError("there is no codec called " + options.codec);
  return codec;
}

Encoder::Encoder(std::string_view key_class, std::string_view value_class, const SequenceFileOptions& options,
                 std::uint64_t volume)
    : codec_(chosen_codec(options)), blocks_(codec_ != nullptr && !options.per_record) {
  put_bytes(header_, bytes_of(magic));
  put(header_, format_version);
  put_text(header_, key_class);
  put_text(header_, value_class);
  put<std::uint8_t>(header_, codec_ == nullptr ? 0 : 1);
  put<std::uint8_t>(header_, blocks_ ? 1 : 0);
  if (codec_ != nullptr) put_text(header_, codec_->java_class);
  put<std::int32_t>(header_, 0);
  put<std::int32_t>(marker_, -1);
  for (int half = 0; half < 2; ++half) {
    volume = checksum(std::as_bytes(std::span(&volume, 1)));
    put(header_, volume);
    put(marker_, volume);
  }
}

void Run::add(Record record) {
  const std::size_t most = compressor_ ? most_decoded_bytes - encoder_->run_bytes() : INT32_MAX;
  if (record.key.size() + record.value.size() > most) {
    throw std::length_error("a SequenceFile's record must be under 2 GiB, or 255 MiB if it is compressed");
  }
  ++records_;
  raw_bytes_ += record.key.size() + record.value.size() + 2;
  if (encoder_->blocks_) {
    put_vlong(sections_[0], record.key.size());
    put_bytes(sections_[1], record.key);
    put_vlong(sections_[2], record.value.size());
    put_bytes(sections_[3], record.value);
    return;
  }
  if (compressor_) {
    packed_.clear();
    compressor_->compress(record.value, packed_);
    record.value = packed_;
  }
  put(sections_[0], static_cast<std::int32_t>(record.key.size() + record.value.size()));
  put(sections_[0], static_cast<std::int32_t>(record.key.size()));
  put_bytes(sections_[0], record.key);
  put_bytes(sections_[0], record.value);
}

void Run::close(std::vector<std::byte>& out) {
  if (records_ == 0) return;
  put_bytes(out, encoder_->marker_);
  if (encoder_->blocks_) {
    put_vlong(out, records_);
    for (const auto& section : sections_) {
      packed_.clear();
      compressor_->compress(section, packed_);
      put_text(out, text_of(packed_));
    }
  } else {
    put_bytes(out, sections_[0]);
  }
  for (auto& section : sections_) section.clear();
  records_ = raw_bytes_ = 0;
}

}  // namespace bsp::io::seq
