// SequenceFiles as records, and the format's entry in the table.
#include <fmt/format.h>

#include "io/seq/crc_file.hpp"
#include "io/seq/matrix.hpp"
#include "io/seq/vectors.hpp"
#include "io/seq/writables.hpp"
#include "io/seq/writer.hpp"

namespace bsp::io {

namespace seq {
namespace {

/// Converts keys and values one way or the other.
class Converter {
 public:
  Converter(Writable::Convert key, Writable::Convert value) : convert_key_(key), convert_value_(value) {}

  Record operator()(Record record) {
    return {apply(convert_key_, record.key, key_), apply(convert_value_, record.value, value_)};
  }

 private:
  static std::span<const std::byte> apply(Writable::Convert convert, std::span<const std::byte> bytes,
                                          std::vector<std::byte>& out) {
    JavaReader in(bytes);
    out.clear();
    convert(in, out);
    in.require_end();
    return out;
  }

  Writable::Convert convert_key_;
  Writable::Convert convert_value_;
  std::vector<std::byte> key_;
  std::vector<std::byte> value_;
};

class SequenceReader final : public RecordReader {
 public:
  SequenceReader(const Container& container, Range bytes, Converter convert)
      : container_(&container), cursor_(container, bytes), convert_(std::move(convert)) {}

  std::optional<Record> next() override {
    const auto record = cursor_.next();
    try {
      return record ? std::optional(convert_(*record)) : std::nullopt;
    } catch (const Malformed& error) {
      container_->refuse(cursor_.offset(), error.what());
    }
  }

  [[nodiscard]] std::string place() const override { return fmt::format("at byte {}", cursor_.offset()); }

 private:
  const Container* container_;
  Cursor cursor_;
  Converter convert_;
};

class SequenceRecords final : public RecordFile {
 public:
  explicit SequenceRecords(Container container)
      : container_(std::move(container)),
        crc_(container_.file()),
        types_{own_type("key", container_.key_class()), own_type("value", container_.value_class())} {}

  [[nodiscard]] RecordTypes types() const override { return types_; }
  [[nodiscard]] Facts facts() const override { return container_.facts(); }

  [[nodiscard]] bool reads_as(const RecordTypes& wanted) const override {
    return writable_to_read(container_.key_class(), wanted.key) != nullptr &&
           writable_to_read(container_.value_class(), wanted.value) != nullptr;
  }

  [[nodiscard]] std::unique_ptr<RecordReader> read(Range bytes, const RecordTypes& wanted) const override {
    if (!reads_as(wanted)) throw InputError(container_.file().path, "has changed since it was opened");
    const Range runs = container_.split(bytes);
    crc_.check(runs);
    return std::make_unique<SequenceReader>(
        container_, runs,
        Converter(writable_to_read(container_.key_class(), wanted.key)->decode,
                  writable_to_read(container_.value_class(), wanted.value)->decode));
  }

 private:
  [[nodiscard]] std::string own_type(std::string_view role, std::string_view java_class) const {
    if (const Writable* writable = writable_to_read(java_class)) return std::string(writable->type);
    throw InputError(container_.file().path,
                     fmt::format("has the unknown {} class {:?}", role, java_class.substr(0, 200)));
  }

  Container container_;
  CrcFile crc_;
  RecordTypes types_;
};

class SequenceSink final : public RecordSink {
 public:
  SequenceSink(AtomicFile& output, const RecordTypes& types, const WriteOptions& options)
      : out_(output),
        options_(options.sequence_file),
        key_(class_for(types.key, output)),
        value_(class_for(types.value, output)),
        convert_(key_->encode, value_->encode) {}

  void start(std::uint64_t volume) override {
    run_.emplace(encoder_.emplace(key_->java_class(), value_->java_class(), options_, volume));
    out_.append(encoder_->header());
  }

  void append(Record record) override {
    run_->add(convert_(record));
    if (run_->full()) close_run();
  }

  void finish() override {
    close_run();
    out_.flush();
  }

 private:
  static const Writable* class_for(const std::string& type, const AtomicFile& output) {
    if (const Writable* writable = writable_to_write(type)) return writable;
    throw InputError(output.file().name(), fmt::format("Hadoop has no class for {}; write a .rows file", type));
  }

  void close_run() {
    encoded_.clear();
    run_->close(encoded_);
    out_.append(encoded_);
  }

  Appender out_;
  SequenceFileOptions options_;
  const Writable* key_;
  const Writable* value_;
  Converter convert_;
  std::optional<Encoder> encoder_;
  std::optional<Run> run_;
  std::vector<std::byte> encoded_;
};

}  // namespace
}  // namespace seq

extern const Format sequence_format{.extension = ".seq",

                                    // A text may start with these letters too, but no version is a printable character.
                                    .recognises =
                                        [](std::string_view text) {
                                          return text.starts_with(seq::magic) && text.size() > 3 &&
                                                 static_cast<unsigned char>(text[3]) < '\t';
                                        },
                                    .open_matrix =
                                        [](SharedFile file, const ReadOptions&) {
                                          const std::filesystem::path name = file->path;
                                          return seq::open_parts(name, {std::move(file)});
                                        },
                                    .open_parts = seq::open_parts,
                                    .open_records = [](SharedFile file) -> std::unique_ptr<RecordFile> {
                                      seq::Container container(std::move(file));
                                      if (seq::find_vector_class(container.value_class()) != nullptr) return nullptr;
                                      return std::make_unique<seq::SequenceRecords>(std::move(container));
                                    },
                                    .encode = seq::encode_matrix,
                                    .write_records = [](AtomicFile& output, const RecordTypes& types,
                                                        const WriteOptions& options) -> std::unique_ptr<RecordSink> {
                                      return std::make_unique<seq::SequenceSink>(output, types, options);
                                    }};

}  // namespace bsp::io
