#include "io/storage.hpp"

#include <fmt/format.h>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>

namespace bsp::io {
namespace {

class PlainStorage final : public MatrixStorage {
 public:
  PlainStorage(SharedFile file, const ConstMatrixRef& entries) : file_(std::move(file)), entries_(entries) {}

  [[nodiscard]] ConstMatrixRef entries() const override { return entries_; }
  [[nodiscard]] const std::filesystem::path& name() const override { return file_->path; }

 private:
  SharedFile file_;
  ConstMatrixRef entries_;
};

class TransposedStorage final : public MatrixStorage {
 public:
  explicit TransposedStorage(std::shared_ptr<const MatrixStorage> stored) : stored_(std::move(stored)) {}

  [[nodiscard]] ConstMatrixRef entries() const override { return stored_->entries().transposed(); }
  [[nodiscard]] const std::filesystem::path& name() const override { return stored_->name(); }
  void check(Block block) const override { stored_->check({block.cols, block.rows}); }

 private:
  std::shared_ptr<const MatrixStorage> stored_;
};

class SourceInPlace final : public TypedSource {
 public:
  SourceInPlace(std::shared_ptr<const MatrixStorage> storage, Facts facts, bool is_one_dimensional)
      : storage_(std::move(storage)),
        entries_(storage_->entries()),
        facts_(std::move(facts)),
        is_one_dimensional_(is_one_dimensional) {}

  [[nodiscard]] Shape shape() const override { return {entries_.rows, entries_.cols}; }
  [[nodiscard]] ElementType element_type() const override { return entries_.type; }
  [[nodiscard]] Facts facts() const override { return facts_; }
  [[nodiscard]] bool is_one_dimensional() const override { return is_one_dimensional_; }
  [[nodiscard]] std::shared_ptr<const MatrixStorage> in_place() const override { return storage_; }

  void decode_into(const MatrixRef& to, const ReadOptions& options) const override {
    if (to.cols == 0) return;
    parallel_for(options.threads, {0, to.rows}, [&](Range rows) {
      const Block block{rows, {0, to.cols}};
      storage_->check(block);
      convert(part_of(entries_, block), part_of(to, block));
    });
    if (const auto loss = find_loss(entries_, to.type))
      report_rounded_integer(options, storage_->name(), loss->describe());
  }

 private:
  std::shared_ptr<const MatrixStorage> storage_;
  ConstMatrixRef entries_;
  Facts facts_;
  bool is_one_dimensional_;
};

}  // namespace

std::shared_ptr<const MatrixStorage> plain_storage(SharedFile file, const ConstMatrixRef& entries) {
  return std::make_shared<PlainStorage>(std::move(file), entries);
}

std::shared_ptr<const MatrixStorage> plain_storage(SharedFile file, std::size_t offset, MatrixSpec spec) {
  const ConstMatrixRef entries(file->bytes().data() + offset, spec.type, spec.shape.rows, spec.shape.cols);
  return plain_storage(std::move(file), entries);
}

std::shared_ptr<const MatrixStorage> window_storage(SharedFile file, const Window& window) {
  const auto [lines, length] = window.by_columns ? Shape{window.shape.cols, window.shape.rows} : window.shape;
  if (lines == 0 || length == 0) return plain_storage(std::move(file), 0, {window.shape, window.type});
  const std::size_t stride = window.stride == 0 ? length : window.stride;
  const std::size_t size = file->bytes().size();
  const std::size_t room = (size - std::min(size, window.offset)) / size_of(window.type);
  if (length > stride || length > room || lines - 1 > (room - length) / stride)
    throw InputError(file->path, "has rows that overlap, or that lie past the end of its file");
  ConstMatrixRef entries(file->bytes().data() + window.offset, window.type, lines, length, stride);
  entries.big_endian = window.big_endian;
  return plain_storage(std::move(file), window.by_columns ? entries.transposed() : entries);
}

std::shared_ptr<const MatrixStorage> transposed_storage(std::shared_ptr<const MatrixStorage> storage) {
  return std::make_shared<TransposedStorage>(std::move(storage));
}

std::unique_ptr<MatrixSource> source_in_place(std::shared_ptr<const MatrixStorage> storage, Facts facts,
                                              bool is_one_dimensional) {
  return std::make_unique<SourceInPlace>(std::move(storage), std::move(facts), is_one_dimensional);
}

void report_rounded_integer(const ReadOptions& options, const std::filesystem::path& file, const std::string& cause) {
  if (options.refuse_rounded_integers) throw InputError(file, cause);
  const std::string note = file.string() + ": " + cause;
  options.note ? options.note(note) : fmt::print(stderr, "bsp: note: {}\n", note);
}

void refuse_to_decode(const std::filesystem::path& file, Shape shape, const InputError& cause) {
  throw InputError(file, fmt::format("no room to decode {} x {} values (see --scratch-dir): {}", shape.rows, shape.cols,
                                     cause.what()));
}

}  // namespace bsp::io
