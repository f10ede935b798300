#include <algorithm>

#include <bsp/core/convert.hpp>
#include <bsp/linalg/sink.hpp>
#include <bsp/peer.hpp>

namespace bsp::linalg {

ResultBlock BlockSink::allocate(Block block, ElementType type) {
  std::vector<std::byte> memory(block.size() * size_of(type));
  const MatrixRef values(memory.data(), type, block.rows.size(), block.cols.size());
  return {block, {values}, std::move(memory)};
}

void BlockSink::write_copy(std::size_t row, std::size_t col, const ConstMatrixRef& values) {
  if (values.rows == 0 || values.cols == 0) return;
  const ResultBlock block = allocate({{row, row + values.rows}, {col, col + values.cols}}, values.type);
  convert(values, block.values());
  write(block);
}

bool OutputSink::wants(Block block) const {
  return std::ranges::any_of(peer_->missing(output_), [&](Block gap) { return intersection(gap, block).size() != 0; });
}

ResultBlock OutputSink::allocate(Block block, ElementType type) {
  return with_element_type(type, [&]<class T>(T) {
    Buffer<T> buffer = peer_->allocate<T>(output_, block);
    const kernels::Destination destination{{buffer.data(), block.rows.size(), block.cols.size()}, buffer.pool()};
    return ResultBlock{block, destination, buffer.freeze().template as<std::byte>()};
  });
}

void OutputSink::write(const ResultBlock& block) {
  with_element_type(block.values().type, [&]<class T>(T) { peer_->write(output_, block.place, block.bytes.as<T>()); });
}

}  // namespace bsp::linalg
