#pragma once

#include <string>

#include <bsp/config.hpp>

#include "plan.hpp"
#include "tiling.hpp"

namespace matmul {

struct Circumstances {
  int threads = 1;
  std::uint64_t memory = 0;
  /// What the inputs take on each host, if they must be decoded.
  std::uint64_t decoded_bytes = 0;
  bool output_in_parts = false;
  bool checks_rows = true;
  Method method;
};

/// What --plan prints. The rates come from the keys under matmul.rate.
std::string forecast(const Plan& plan, EntryBytes bytes, const Circumstances& given, const bsp::Config& config);

}  // namespace matmul
