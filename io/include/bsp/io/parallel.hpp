#pragma once

#include <cstddef>
#include <functional>

#include <bsp/io/shape.hpp>

namespace bsp::io {

/// Cuts `items` into at most `threads` contiguous parts and calls `work` on each, one on the calling thread.
/// If calls throw, it waits for the rest and then throws what the lowest part threw.
void parallel_for(int threads, Range items, const std::function<void(Range)>& work);

}  // namespace bsp::io
