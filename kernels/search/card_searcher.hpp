#pragma once

#include <memory>

#include <bsp/kernels/search.hpp>

#include "kernels/search/card.hpp"

namespace bsp::kernels::search {

/// Returns a Searcher that runs `kernels` on `device`, in `card_bytes` of its memory. Half of that holds the rows that
/// it keeps, and the rest holds the pieces that it is working on.
std::unique_ptr<Searcher> make_card_searcher(Device& device, std::unique_ptr<CardKernels> kernels,
                                             const SearchOptions& options, std::uint64_t card_bytes);

}  // namespace bsp::kernels::search
