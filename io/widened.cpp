#include "io/widened.hpp"

#include <bsp/core/convert.hpp>

namespace bsp::io {
namespace {

constexpr std::size_t chunk_entries = std::size_t{1} << 19;

}  // namespace

Widened::Widened(std::shared_ptr<const MatrixStorage> storage, ReadOptions options, std::function<File()> open_file)
    : storage_(std::move(storage)),
      entries_(storage_->entries()),
      options_(std::move(options)),
      open_file_(std::move(open_file)),
      chunk_rows_(std::max<std::size_t>(1, chunk_entries / std::max<std::size_t>(1, entries_.cols))),
      value_bytes_(entries_.rows * entries_.cols * sizeof(double)) {}

const double* Widened::doubles(Range rows) {
  if (value_bytes_ == 0) return nullptr;
  const SharedChunks& converted = chunks();
  const Range wanted{rows.begin / chunk_rows_, (rows.end + chunk_rows_ - 1) / chunk_rows_};
  if (!converted.has(wanted)) {
    std::vector<Range> singly;
    for (std::size_t chunk = wanted.begin; chunk < wanted.end; ++chunk) singly.push_back({chunk, chunk + 1});
    converted.complete(singly, options_.threads, [&](Range chunk) { convert_chunk(chunk.begin); });
  }
  return reinterpret_cast<const double*>(converted.bytes().data());
}

void Widened::convert_block(Block block, const MatrixRef& to) {
  const Lease lease = storage_->fetch(block, Keep::while_held);
  const ConstMatrixRef from = part_of(entries_, block);
  if (auto loss = find_loss(from, to.type)) {
    loss->row += block.rows.begin;
    loss->col += block.cols.begin;
    if (loss->kind == Loss::Kind::does_not_fit) throw InputError(storage_->name(), loss->describe());
    if (!has_noted_.exchange(true)) report_rounded_integer(options_, storage_->name(), loss->describe());
  }
  convert(from, to);
}

const SharedChunks& Widened::chunks() {
  if (is_mapped_) return *chunks_;
  const std::lock_guard lock(mapping_mutex_);
  const std::size_t count = (entries_.rows + chunk_rows_ - 1) / chunk_rows_;
  if (!chunks_) chunks_ = std::make_unique<SharedChunks>(open_file_(), value_bytes_, count);
  is_mapped_ = true;
  return *chunks_;
}

void Widened::convert_chunk(std::size_t chunk) {
  const Range rows{chunk * chunk_rows_, std::min(entries_.rows, (chunk + 1) * chunk_rows_)};
  const std::size_t row_bytes = entries_.cols * sizeof(double);
  try {
    chunks_->claim({rows.begin * row_bytes, rows.end * row_bytes});
  } catch (const InputError& error) {
    refuse_to_decode(storage_->name(), {entries_.rows, entries_.cols}, error);
  }
  convert_block({rows, {0, entries_.cols}},
                {&chunks_->bytes()[rows.begin * row_bytes], ElementType::f64, rows.size(), entries_.cols});
}

}  // namespace bsp::io
