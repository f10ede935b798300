#include "io/rows/dense.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/copy_bytes.hpp"

namespace bsp::io::rows {
namespace {

ConstMatrixRef entries_in(const Container& container) {
  const Header& header = container.header();
  if (header.layout != Layout::dense || !header.element_type())
    container.refuse(fmt::format("holds records of {} and {}, not a matrix", header.key_type, header.value_type));
  if (holds_only_a_graph(container)) container.refuse("holds a graph, which only the graph apps read");
  return {container.data().data(), *header.element_type(), header.shape.rows, header.shape.cols};
}

class DenseStorage final : public StorageInFile {
 public:
  /// `entries` lie in the blocks of `container`.
  DenseStorage(SharedFile file, const ConstMatrixRef& entries, Container container)
      : StorageInFile(std::move(file), entries), container_(std::move(container)) {}

  [[nodiscard]] const Container& container() const { return container_; }

  /// Whole blocks of the file are fetched, since those are what the checksums cover.
  [[nodiscard]] Lease fetch(Block block, Keep keep) const override {
    if (!is_loaded_on_demand()) return nullptr;
    const auto covering = container_.index().subspan(blocks_over(block).begin, blocks_over(block).size());
    return file().fetch({covering.front().offset, covering.back().offset + covering.back().size}, keep);
  }

  void check(Block block) const override {
    const Range blocks = blocks_over(block);
    for (std::size_t number = blocks.begin; number < blocks.end; ++number) container_.check(number);
  }

 private:
  [[nodiscard]] Range blocks_over(Block block) const {
    const auto index = container_.index();
    const std::size_t row_bytes = entries().cols * size_of(entries().type);
    const std::size_t start = static_cast<const std::byte*>(entries().data) - file().place().data();
    const auto offset_of = [&](std::size_t row) { return start + row * row_bytes; };
    const auto first = std::ranges::upper_bound(index, offset_of(block.rows.begin), {}, &IndexEntry::offset) - 1;
    const auto end = std::ranges::lower_bound(index, offset_of(block.rows.end), {}, &IndexEntry::offset);
    return {static_cast<std::size_t>(first - index.begin()), static_cast<std::size_t>(end - index.begin())};
  }

  Container container_;
};

std::unique_ptr<MatrixSource> source_of(SharedFile file, const ConstMatrixRef& entries, Container container) {
  const auto storage = std::make_shared<DenseStorage>(std::move(file), entries, std::move(container));
  return source_in_place(storage, storage->container().facts());
}

std::vector<std::byte> encoded_header(MatrixSpec spec) {
  Header header{Layout::dense, spec.shape, "i64"};
  header.set_element_type(spec.type);
  return encode_header(header);
}

/// Each piece of the values is one block. Zeros pad the last.
class RowsLayout final : public DenseLayout {
 public:
  explicit RowsLayout(MatrixSpec spec)
      : rows_(spec.shape.rows),
        row_bytes_(spec.shape.cols * size_of(spec.type)),
        header_(encoded_header(spec)),
        index_((rows_ * row_bytes_ + piece_bytes - 1) / piece_bytes) {}

  [[nodiscard]] std::vector<std::byte> header() const override { return header_; }
  [[nodiscard]] bool wants_pieces() const override { return true; }

  void note_piece(std::size_t index, std::span<const std::byte> bytes) override {
    if (bytes.size() != padded_size(bytes.size())) {
      std::vector<std::byte> padded(padded_size(bytes.size()));
      copy_bytes(bytes, padded.data());
      return note_piece(index, padded);
    }
    note_checksum(index, checksum(bytes));
    index_[index].size = bytes.size();
  }

  void note_checksum(std::size_t index, std::uint64_t sum) override {
    const std::uint64_t start = index * piece_bytes;
    index_[index] = {header_.size() + start, piece_bytes, start / row_bytes_, sum};
  }

  [[nodiscard]] std::vector<std::byte> footer() const override {
    std::vector<std::byte> footer = encode_footer(header_, index_, rows_);
    footer.insert(footer.begin(), padded_size(rows_ * row_bytes_) - rows_ * row_bytes_, std::byte{});
    return footer;
  }

 private:
  std::size_t rows_;
  std::size_t row_bytes_;
  std::vector<std::byte> header_;
  std::vector<IndexEntry> index_;
};

}  // namespace

bool holds_only_a_graph(const Container& container) {
  return container.header().graph_bytes() != 0 && container.header().shape == Shape{};
}

std::unique_ptr<MatrixSource> open_dense(SharedFile file) {
  Container container(file);
  const ConstMatrixRef entries = entries_in(container);
  return source_of(std::move(file), entries, std::move(container));
}

std::unique_ptr<MatrixSource> open_graph(SharedFile file) {
  Container container(file);
  const auto bytes = container.data().last(container.header().graph_bytes());
  if (bytes.empty()) container.refuse("holds no graph");
  return source_of(std::move(file), {bytes.data(), ElementType::u8, bytes.size(), 1}, std::move(container));
}

std::unique_ptr<DenseLayout> lay_out_dense(MatrixSpec spec) { return std::make_unique<RowsLayout>(spec); }

}  // namespace bsp::io::rows
