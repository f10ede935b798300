#include "bsp/master/table_sink.hpp"

#include <bsp/error.hpp>

namespace bsp::master {
namespace {

using detail::TableStyle;

std::string_view batch_in(io::Record record) {
  Reader reader(record.value);
  return Codec<std::string>::view(reader);
}

class TextTableSink final : public io::RecordSink {
 public:
  explicit TextTableSink(io::AtomicFile& output) : out_(output) {}

  void append(io::Record record) override { out_.append(io::bytes_of(batch_in(record))); }
  void finish() override { out_.flush(); }

 private:
  io::Appender out_;
};

/// The file's header needs the types, which come with the first batch.
class BinaryTableSink final : public io::RecordSink {
 public:
  BinaryTableSink(io::AtomicFile& output, io::WriteOptions options) : output_(&output), options_(std::move(options)) {}

  void start(std::uint64_t volume) override { volume_ = volume; }

  void append(io::Record record) override {
    const auto schema = detail::unpack<detail::TableSchema>(record.key);
    const io::RecordTypes types{schema.key_type, schema.value_type, schema.columns};
    if (!rows_) {
      rows_ = io::format_for(name()).write_records(*output_, types_ = types, options_);
      rows_->start(volume_);
    }
    if (types != types_) throw MisuseError(fmt::format("{}: the peers gave the table different columns", name()));
    for (Reader reader(io::bytes_of(batch_in(record))); reader.remaining() != 0;) {
      const auto key = reader.take_bytes(reader.read<std::uint64_t>());
      rows_->append({key, reader.take_bytes(reader.read<std::uint64_t>())});
    }
  }

  void finish() override {
    if (!rows_) throw MisuseError(fmt::format("{}: no peer finished a TableWriter for it", name()));
    rows_->finish();
  }

 private:
  [[nodiscard]] std::string name() const { return output_->file().name(); }

  io::AtomicFile* output_;
  io::WriteOptions options_;
  std::uint64_t volume_ = 0;
  io::RecordTypes types_;
  std::unique_ptr<io::RecordSink> rows_;
};

}  // namespace

TableStyle table_style_for(const std::filesystem::path& path, const detail::RecordType& usual,
                           const io::WriteOptions& options) {
  const std::string extension = io::extension_of(path);
  if (extension == ".txt" || extension == ".tsv" || extension == ".csv") {
    if (usual.textual)
      return extension == ".txt" ? TableStyle::blanks : extension == ".tsv" ? TableStyle::tabs : TableStyle::commas;
    throw InputError(path,
                     fmt::format("records of {} and {} have no text form; write a .rows file", usual.key, usual.value));
  }
  if (extension != ".parquet" && extension != ".rows" && extension != ".seq")
    throw InputError(path, "the name of this output must end in .txt, .csv, .tsv, .parquet, .seq or .rows");
  // A sink that is thrown away shows now, and not after the job, whether the format takes such types.
  const io::File nowhere = io::File::memory(0);
  io::AtomicFile trial(path, nowhere.fd());
  io::format_for(path).write_records(trial, {usual.key, usual.value}, options);
  return TableStyle::records;
}

std::unique_ptr<io::RecordSink> make_table_sink(io::AtomicFile& output, TableStyle style,
                                                const io::WriteOptions& options) {
  if (style == TableStyle::records) return std::make_unique<BinaryTableSink>(output, options);
  return std::make_unique<TextTableSink>(output);
}

}  // namespace bsp::master
