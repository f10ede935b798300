#pragma once

#include <bsp/bsp.hpp>

#include "share.hpp"

namespace matmul {

/// Checks the blocks of C that an earlier attempt left. The peers that checked them died with their findings.
Findings check_inherited(const bsp::Job& job, const Inputs& inputs, const Method& method, Verify mode,
                         const std::vector<PeerResult>& peers);

}  // namespace matmul
