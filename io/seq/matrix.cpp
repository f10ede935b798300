#include "io/seq/matrix.hpp"

#include <fmt/format.h>

#include <atomic>
#include <deque>

#include <bsp/core/convert.hpp>
#include <bsp/io/parallel.hpp>

#include "io/ordered_encoding.hpp"
#include "io/seq/crc_file.hpp"
#include "io/seq/vectors.hpp"
#include "io/seq/writables.hpp"
#include "io/seq/writer.hpp"

namespace bsp::io::seq {

namespace {

struct Part {
  explicit Part(const SharedFile& file)
      : container(file),
        crc(*file),
        key(writable_to_read(container.key_class(), "i64")),
        vector(find_vector_class(container.value_class())) {
    if (vector == nullptr && writable_to_read(container.value_class()) == nullptr) {
      throw InputError(file->path,
                       fmt::format("has the unknown value class {:?}", container.value_class().substr(0, 200)));
    }
    if (key == nullptr || vector == nullptr) {
      throw InputError(file->path, fmt::format("is not a matrix: it holds {:?} and {:?}, not whole numbers and vectors",
                                               container.key_class().substr(0, 200), container.value_class()));
    }
  }

  Container container;
  CrcFile crc;
  const Writable* key;
  const VectorClass* vector;
};

class SequenceSource final : public MatrixSource {
 public:
  SequenceSource(std::filesystem::path name, const std::vector<SharedFile>& files) : name_(std::move(name)) {
    for (const SharedFile& file : files) {
      const Part& part = parts_.emplace_back(file);
      for (const Container::Piece& piece : part.container.pieces()) {
        pieces_.push_back({&part, piece.bytes});
        if (shape_.rows == 0) {
          visit(pieces_.back(), [&](std::int64_t /*key*/, JavaReader value) {
            shape_.cols = part.vector->size(value);
            return false;
          });
        }
        shape_.rows += piece.records;
      }
    }
  }

  [[nodiscard]] Shape shape() const override { return shape_; }

  [[nodiscard]] Facts facts() const override {
    Facts facts = parts_.front().container.facts();
    if (parts_.size() > 1) facts.emplace_back("parts", fmt::to_string(parts_.size()));
    return facts;
  }

  void decode(std::span<double> values, const ReadOptions& options) const override {
    // Untouched pages cost nothing, so a forged count of rows takes no memory.
    const Mapping marks(File::memory(shape_.rows), Mapping::Access::write);
    const std::span seen(reinterpret_cast<std::atomic<bool>*>(marks.writable().data()), shape_.rows);
    parallel_for(options.threads, {0, pieces_.size()}, [&](Range mine) {
      PageClaimer pages(values);
      for (const Piece& piece : std::span(pieces_).subspan(mine.begin, mine.size())) place(piece, values, pages, seen);
    });
    const auto gap = std::ranges::find(seen, false, [](const std::atomic<bool>& mark) { return mark.load(); });
    if (gap == seen.end()) return;
    throw InputError(name_, fmt::format("key {} is missing: its {} rows must have the keys 0 to {}", gap - seen.begin(),
                                        shape_.rows, shape_.rows - 1));
  }

 private:
  struct Piece {
    const Part* part;
    Range bytes;
  };

  /// Calls `take` with each key and value, while it returns true.
  template <class Take>
  static void visit(const Piece& piece, Take take) {
    Cursor cursor(piece.part->container, piece.bytes);
    std::vector<std::byte> key;
    try {
      while (const auto record = cursor.next()) {
        JavaReader stored(record->key);
        key.clear();
        piece.part->key->decode(stored, key);
        stored.require_end();
        if (!take(swapped(JavaReader(key).read<std::int64_t>()), JavaReader(record->value))) return;
      }
    } catch (const Malformed& error) {
      piece.part->container.refuse(cursor.offset(), error.what());
    }
  }

  void place(const Piece& piece, std::span<double> values, PageClaimer& pages,
             std::span<std::atomic<bool>> seen) const {
    piece.part->crc.check(piece.bytes);
    visit(piece, [&](std::int64_t key, JavaReader value) {
      if (key < 0) throw Malformed(fmt::format("key {} is negative, and rows count from 0", key));
      const auto row = static_cast<std::size_t>(key);
      if (row >= shape_.rows) return true;  // Then a smaller key is missing, which says more.
      if (seen[row].exchange(true, std::memory_order_relaxed)) throw Malformed(fmt::format("key {} comes twice", key));
      if (const std::size_t size = piece.part->vector->size(value); size != shape_.cols) {
        throw Malformed(fmt::format("row {} has {} values, and the first row has {}", key, size, shape_.cols));
      }
      if (value.remaining() >= shape_.cols) pages.claim({row * shape_.cols, (row + 1) * shape_.cols});
      piece.part->vector->decode(value, values.subspan(row * shape_.cols, shape_.cols));
      value.require_end();
      return true;
    });
  }

  std::filesystem::path name_;
  std::deque<Part> parts_;
  std::vector<Piece> pieces_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<MatrixSource> open_parts(const std::filesystem::path& name, const std::vector<SharedFile>& parts) {
  return std::make_unique<SequenceSource>(name, parts);
}

void encode_matrix(const ConstMatrixRef& values, Appender& out, const WriteOptions& options) {
  if (const auto loss = find_loss(values, ElementType::f64))
    throw InputError("a .seq matrix stores doubles, and " + loss->describe());
  const Shape shape{values.rows, values.cols};
  const VectorClass& vector = vector_class(options.sequence_file.vector_class);
  const bool long_keys = shape.rows > INT32_MAX;
  const Encoder encoder(writable_to_write(long_keys ? "i64" : "i32")->java_class(), vector.name, options.sequence_file,
                        shape.rows * shape.cols);
  out.append(encoder.header());
  encode_in_order(out, shape, options.threads, [&](Range rows, std::vector<std::byte>& encoded) {
    std::vector<double> doubles(rows.size() * shape.cols);
    convert(part_of(values, {rows, {0, shape.cols}}), {doubles.data(), rows.size(), shape.cols});
    Run run(encoder);
    std::vector<std::byte> key;
    std::vector<std::byte> value;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      key.clear();
      value.clear();
      long_keys ? put(key, row) : put(key, static_cast<std::int32_t>(row));
      vector.encode(std::span(doubles).subspan((row - rows.begin) * shape.cols, shape.cols), value);
      run.add({key, value});
      if (run.full()) run.close(encoded);
    }
    run.close(encoded);
  });
}

}  // namespace bsp::io::seq
