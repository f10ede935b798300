#pragma once

#include <vector>

#include <bsp/io/parallel.hpp>

#include "io/appender.hpp"

namespace bsp::io {

/// Has threads call `encode(rows, bytes)` on batches of rows, and appends the bytes in order. The batches depend on
/// the shape alone, so the file is the same for any number of threads.
template <class Encode>
void encode_in_order(Appender& out, Shape shape, int threads, Encode encode) {
  constexpr std::size_t batch_entries = 120'000;
  const std::size_t batch_rows = std::max<std::size_t>(1, batch_entries / (shape.cols + 2));
  std::vector<std::vector<std::byte>> encoded(static_cast<std::size_t>(std::max(threads, 1)));
  for (std::size_t top = 0; top < shape.rows; top += encoded.size() * batch_rows) {
    const std::size_t batches = std::min(encoded.size(), (shape.rows - top + batch_rows - 1) / batch_rows);
    parallel_for(threads, {0, batches}, [&](Range batch) {
      const std::size_t first = top + batch.begin * batch_rows;
      encoded[batch.begin].clear();
      encode(Range{first, std::min(first + batch_rows, shape.rows)}, encoded[batch.begin]);
    });
    for (std::size_t batch = 0; batch < batches; ++batch) out.append(encoded[batch]);
  }
}

}  // namespace bsp::io
