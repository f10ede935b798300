#include <bsp/core/convert.hpp>
#include <bsp/core/thread_pool.hpp>
#include <bsp/io/memory_file.hpp>

#include "io/mapping.hpp"

namespace bsp::io {

struct MemoryFile::State {
  explicit State(std::size_t size) : file(File::memory(size)), mapping(file, Mapping::Access::write) {}

  /// Gives the file its pages one piece after another, and calls `fill` with each while it is still in the cache.
  void claim_pages(int threads, const std::function<void(Range)>& fill) const {
    constexpr std::size_t piece_bytes = std::size_t{2} << 20;
    const std::size_t size = mapping.bytes().size();
    share_tasks(threads, (size + piece_bytes - 1) / piece_bytes, [&](std::size_t piece, int /*thread*/) {
      const Range bytes{piece * piece_bytes, std::min(size, (piece + 1) * piece_bytes)};
      populate_in_huge_pages(mapping.writable().subspan(bytes.begin, bytes.size()));
      fill(bytes);
    });
  }

  File file;
  Mapping mapping;
};

MemoryFile::MemoryFile(std::size_t size, int threads) : state_(std::make_shared<State>(size)) {
  state_->claim_pages(threads, [](Range /*bytes*/) {});
}

MemoryFile::MemoryFile(const ConstMatrixRef& values, int threads)
    : state_(std::make_shared<State>(values.rows * values.cols * size_of(values.type))) {
  const MatrixRef copy(bytes().data(), values.type, values.rows, values.cols);
  state_->claim_pages(threads, [&](Range piece) {
    // A piece holds the end of one row, then whole rows, and then the start of another.
    const std::size_t end = piece.end / size_of(values.type);
    for (std::size_t entry = piece.begin / size_of(values.type); entry < end;) {
      const std::size_t row = entry / values.cols;
      const std::size_t col = entry % values.cols;
      const std::size_t cols = std::min(values.cols - col, end - entry);
      const std::size_t rows = cols == values.cols ? (end - entry) / cols : 1;
      convert(values.part(row, col, rows, cols), copy.part(row, col, rows, cols));
      entry += rows * cols;
    }
  });
}

int MemoryFile::descriptor() const { return state_->file.fd(); }
std::span<std::byte> MemoryFile::bytes() const { return state_->mapping.writable(); }

}  // namespace bsp::io
