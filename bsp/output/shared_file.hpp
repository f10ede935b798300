#pragma once

#include <vector>

#include <bsp/io/matrix.hpp>

#include "io/file.hpp"

namespace bsp::output {

/// Calls `visit` for each run of the row-major bytes of `block` that is contiguous in the whole matrix. It gets the
/// run's place among the matrix's bytes, and the run.
template <class Visit>
void for_each_run(io::MatrixSpec whole, io::Block block, std::span<const std::byte> entries, Visit visit) {
  const std::size_t entry_bytes = size_of(whole.type);
  const std::size_t run_bytes =
      block.cols.size() == whole.shape.cols ? entries.size() : block.cols.size() * entry_bytes;
  for (std::size_t row = block.rows.begin; !entries.empty(); ++row, entries = entries.subspan(run_bytes))
    visit((row * whole.shape.cols + block.cols.begin) * entry_bytes, entries.first(run_bytes));
}

/// One process's access to a matrix file that processes on several hosts fill at once. Failures throw
/// std::system_error.
class SharedFile {
 public:
  /// Returns true if `path` exists, on a file system where writers on different hosts keep each other's bytes.
  static bool can_be_shared(const std::filesystem::path& path);

  SharedFile(const std::filesystem::path& path, io::MatrixSpec spec, std::uint64_t data_offset);

  void write(io::Block block, std::span<const std::byte> entries) const;
  /// Writes at a place in the file, such as that of its footer.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const { file_.write_at(offset, bytes); }
  /// Returns once all that this process has written is on disk, where every host can read it.
  void sync() const;
  /// Returns one piece of the entries, as DenseLayout counts them.
  [[nodiscard]] std::vector<std::byte> read_piece(std::size_t piece) const;

 private:
  io::File file_;
  io::MatrixSpec spec_;
  std::uint64_t data_offset_;
};

}  // namespace bsp::output
