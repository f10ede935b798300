#include <future>
#include <vector>

#include <bsp/io/parallel.hpp>

namespace bsp::io {

void parallel_for(int threads, Range items, const std::function<void(Range)>& work) {
  if (items.empty()) return;
  const std::size_t parts = std::min<std::size_t>(std::max(threads, 1), items.size());
  const auto part = [&](std::size_t index) {
    const Range share = split(items.size(), parts, index);
    return Range{items.begin + share.begin, items.begin + share.end};
  };
  std::vector<std::future<void>> others;
  for (std::size_t index = 1; index < parts; ++index) {
    others.push_back(std::async(std::launch::async, std::cref(work), part(index)));
  }
  work(part(0));
  for (std::future<void>& other : others) other.get();
}

}  // namespace bsp::io
