#pragma once

#include <memory>

#include <bsp/kernels/search.hpp>

#include "kernels/search/routines.hpp"

namespace bsp::kernels::search {

/// Returns the fastest screens that this processor can run, and that `wanted` allows.
const Screens& screens_for(CpuKernel wanted);

/// Returns a Searcher that works on the host. `screens` must outlive it.
std::unique_ptr<Searcher> make_cpu_searcher(const SearchOptions& options, const Screens& screens);

}  // namespace bsp::kernels::search
