// The .fvecs, .ivecs and .bvecs files of nearest-neighbour benchmarks. Each row is a count and that many values.
#include <fmt/format.h>

#include <cstring>

#include "io/format.hpp"

namespace bsp::io {
namespace vecs {
namespace {

constexpr std::size_t count_bytes = sizeof(std::int32_t);

std::int32_t count_at(const MappedFile& file, std::size_t offset) {
  std::int32_t count = 0;
  std::memcpy(&count, file.bytes(offset, count_bytes).data(), count_bytes);
  return count;
}

/// Throws for the first of `rows` whose count is not `width`.
void require_counts(const MappedFile& file, Range rows, std::size_t row_bytes, std::int32_t width) {
  const Lease lease = file.fetch({rows.begin * row_bytes, rows.end * row_bytes}, Keep::while_held);
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    if (std::memcmp(&file.place()[row * row_bytes], &width, count_bytes) == 0) continue;
    // After a ragged row no count is in its place, so an earlier row may be the one at fault.
    std::size_t first = 0;
    while (count_at(file, first * row_bytes) == width) ++first;
    throw InputError(file.path, fmt::format("is ragged: row {} has {} values, and row 0 has {}", first,
                                            count_at(file, first * row_bytes), width));
  }
}

class CountedRows final : public StorageInFile {
 public:
  using StorageInFile::StorageInFile;

  void check(Block block) const override {
    const ConstMatrixRef all = entries();
    require_counts(file(), block.rows, all.stride * size_of(all.type), static_cast<std::int32_t>(all.cols));
  }
};

template <ElementType type>
std::unique_ptr<MatrixSource> open(SharedFile file, const ReadOptions& /*options*/) {
  const std::string extension = extension_of(file->path);
  const std::int32_t width = count_at(*file, 0);
  const std::size_t row_bytes = count_bytes + static_cast<std::size_t>(std::max(width, 0)) * size_of(type);
  if (width <= 0 || row_bytes > file->size()) {
    throw InputError(file->path,
                     fmt::format("is cut short, or is no {} file: it has {} bytes, and starts with the count {}",
                                 extension, file->size(), width));
  }
  const std::size_t rows = file->size() / row_bytes;
  if (file->size() % row_bytes != 0) {
    require_counts(*file, {0, rows}, row_bytes, width);
    throw InputError(file->path, fmt::format("is cut short or ragged: row {} does not have {} values", rows, width));
  }
  const ConstMatrixRef entries(file->place().data() + count_bytes, type, rows, width, row_bytes / size_of(type));
  return source_in_place(std::make_shared<CountedRows>(std::move(file), entries), {{"format", extension}});
}

}  // namespace
}  // namespace vecs

extern const Format fvecs_format{.extension = ".fvecs", .open_matrix = vecs::open<ElementType::f32>};
extern const Format ivecs_format{.extension = ".ivecs", .open_matrix = vecs::open<ElementType::i32>};
extern const Format bvecs_format{.extension = ".bvecs", .open_matrix = vecs::open<ElementType::u8>};

}  // namespace bsp::io
