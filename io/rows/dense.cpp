#include "io/rows/dense.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/rows/container.hpp"

namespace bsp::io::rows {
namespace {

class DenseStorage final : public MatrixStorage {
 public:
  explicit DenseStorage(std::shared_ptr<const MappedFile> file) : container_(std::move(file)) {
    const Header& header = container_.header();
    if (header.layout != Layout::dense || header.value_type != "vector<f64>") {
      container_.refuse(fmt::format("holds records of {} and {}, not a matrix", header.key_type, header.value_type));
    }
  }

  [[nodiscard]] const Container& container() const { return container_; }
  [[nodiscard]] Shape shape() const override { return container_.header().shape; }
  [[nodiscard]] const double* data() const override {
    return reinterpret_cast<const double*>(container_.data().data());
  }

  void check(Range rows) const override {
    const auto index = container_.index();
    if (index.empty()) return;
    const auto offset_of = [&](std::size_t row) { return index.front().offset + row * shape().cols * sizeof(double); };
    auto entry = std::ranges::upper_bound(index, offset_of(rows.begin), {}, &IndexEntry::offset) - 1;
    for (; entry != index.end() && entry->offset < offset_of(rows.end); ++entry) {
      container_.block(static_cast<std::size_t>(entry - index.begin()));
    }
  }

 private:
  Container container_;
};

class DenseSource final : public MatrixSource {
 public:
  explicit DenseSource(std::shared_ptr<const MappedFile> file)
      : storage_(std::make_shared<DenseStorage>(std::move(file))) {}

  [[nodiscard]] Shape shape() const override { return storage_->shape(); }
  [[nodiscard]] Facts facts() const override { return storage_->container().facts(); }
  [[nodiscard]] std::shared_ptr<const MatrixStorage> in_place() const override { return storage_; }
  void decode(std::span<double> values, const ReadOptions& /*options*/) const override {
    std::copy_n(Matrix(storage_).values().data(), values.size(), values.data());
  }

 private:
  std::shared_ptr<const DenseStorage> storage_;
};

/// Each piece of the values is one block.
class RowsLayout final : public DenseLayout {
 public:
  explicit RowsLayout(Shape shape)
      : shape_(shape),
        header_(encode_header({Layout::dense, shape, "i64", "vector<f64>", {}})),
        index_((shape.rows * shape.cols * sizeof(double) + piece_bytes - 1) / piece_bytes) {}

  [[nodiscard]] std::vector<std::byte> header() const override { return header_; }
  [[nodiscard]] bool wants_pieces() const override { return true; }
  void note_piece(std::size_t index, std::span<const std::byte> bytes) override {
    const std::uint64_t start = index * piece_bytes;
    index_[index] = {header_.size() + start, bytes.size(), start / (shape_.cols * sizeof(double)), checksum(bytes)};
  }
  [[nodiscard]] std::vector<std::byte> footer() const override { return encode_footer(header_, index_, shape_.rows); }

 private:
  Shape shape_;
  std::vector<std::byte> header_;
  std::vector<IndexEntry> index_;
};

}  // namespace

std::unique_ptr<MatrixSource> open_dense(SharedFile file) { return std::make_unique<DenseSource>(std::move(file)); }

std::unique_ptr<DenseLayout> lay_out_dense(Shape shape) { return std::make_unique<RowsLayout>(shape); }

}  // namespace bsp::io::rows
