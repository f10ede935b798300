// Writing a .rows file of version 3, in which a graph follows the matrix.
#include <fmt/format.h>

#include <bsp/core/convert.hpp>
#include <bsp/io/stored_graph.hpp>

#include "io/coverage.hpp"
#include "io/rows/container.hpp"

namespace bsp::io {
namespace {

/// Cuts what it is given into blocks of the usual size, and notes each in the index.
class BlockWriter {
 public:
  BlockWriter(AtomicFile& output, const rows::Header& header)
      : out_(output),
        header_(rows::encode_header(header)),
        rows_(header.shape.rows),
        row_bytes_(header.shape.cols * size_of(header.element_type().value())) {
    out_.append(header_);
  }

  void append(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const auto some = bytes.first(std::min(bytes.size(), DenseLayout::piece_bytes - block_.size()));
      block_.insert(block_.end(), some.begin(), some.end());
      bytes = bytes.subspan(some.size());
      if (block_.size() == DenseLayout::piece_bytes) close_block();
    }
  }

  void pad() { append(std::vector<std::byte>(rows::padded_size(block_.size()) - block_.size())); }

  void close_block() {
    if (block_.empty()) return;
    const std::uint64_t row = row_bytes_ == 0 ? 0 : (out_.position() - header_.size()) / row_bytes_;
    index_.push_back({out_.position(), block_.size(), std::min<std::uint64_t>(row, rows_), checksum(block_)});
    out_.append(block_);
    block_.clear();
  }

  void finish() {
    close_block();
    out_.append(rows::encode_footer(header_, index_, rows_));
    out_.flush();
  }

 private:
  Appender out_;
  std::vector<std::byte> header_;
  std::size_t rows_;
  std::size_t row_bytes_;
  std::vector<std::byte> block_;
  std::vector<rows::IndexEntry> index_;
};

void append_table(BlockWriter& blocks, const ConstMatrixRef& table, ElementType type,
                  const std::filesystem::path& path) {
  constexpr std::size_t rows_at_a_time = std::size_t{1} << 14;
  std::vector<std::byte> converted;
  for (std::size_t top = 0; top < table.rows; top += rows_at_a_time) {
    const ConstMatrixRef some = table.part(top, 0, std::min(rows_at_a_time, table.rows - top), table.cols);
    if (const auto problem = find_misfit_value({{top, top + some.rows}, {0, some.cols}}, some, type))
      throw InputError(path, *problem);
    converted.resize(some.rows * some.cols * size_of(type));
    convert(some, {converted.data(), type, some.rows, some.cols});
    blocks.append(converted);
  }
  blocks.pad();
  blocks.close_block();
}

}  // namespace

void write_graph(const std::filesystem::path& path, std::span<const std::span<const std::byte>> pieces,
                 const ConstMatrixRef& table, ElementType type, const WriteOptions& options) {
  if (extension_of(path) != ".rows") throw InputError(path, "the name of a stored graph must end in .rows");
  std::uint64_t bytes = 0;
  for (const auto piece : pieces) bytes += rows::padded_size(piece.size());
  rows::Header header{rows::Layout::dense, {table.rows, table.cols}, "i64"};
  header.set_element_type(type);
  header.version = 3;
  header.metadata[rows::graph_bytes_key] = fmt::to_string(bytes);

  AtomicFile output(path, options.descriptor, options.scratch_dir);
  output.file().require_room(bytes + dense_bytes(header.shape, path, type));
  BlockWriter blocks(output, header);
  append_table(blocks, table, type, path);
  for (const auto piece : pieces) {
    blocks.append(piece);
    blocks.pad();
  }
  blocks.finish();
  output.publish();
}

}  // namespace bsp::io
