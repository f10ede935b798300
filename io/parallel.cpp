#include <bsp/core/thread_pool.hpp>
#include <bsp/io/parallel.hpp>

namespace bsp::io {

void parallel_for(int threads, Range items, const std::function<void(Range)>& work) {
  if (items.empty()) return;
  const std::size_t parts = std::min<std::size_t>(std::max(threads, 1), items.size());
  const auto part = [&](std::size_t index) {
    const Range share = split(items.size(), parts, index);
    return Range{items.begin + share.begin, items.begin + share.end};
  };
  run_on_threads(static_cast<int>(parts), [&](int index) { work(part(index)); });
}

}  // namespace bsp::io
