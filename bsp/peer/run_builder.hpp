#pragma once

#include <algorithm>
#include <vector>

#include <bsp/detail/record_type.hpp>

#include "io/copy_bytes.hpp"
#include "io/rows/records.hpp"

namespace bsp::peer {

/// Gathers records for a sorted output. Peers sort their own runs, so that the master has only to merge.
class RunBuilder {
 public:
  void add(io::Record record, detail::KeyLess less) {
    less_ = less;
    starts_.push_back(records_.size());
    io::rows::append_record(records_, record);
  }

  [[nodiscard]] std::size_t bytes() const { return records_.size(); }

  /// Writes the records to `run`, which holds `bytes()`, by key and then in writing order, and forgets them.
  void drain_sorted(std::span<std::byte> run) {
    const auto key_at = [&](std::size_t start) { return at(start).first.key; };
    if (!std::ranges::is_sorted(starts_, less_, key_at)) std::ranges::stable_sort(starts_, less_, key_at);
    std::byte* out = run.data();
    for (const std::size_t start : starts_) out = io::copy_bytes(at(start).second, out);
    records_.clear();
    starts_.clear();
  }

 private:
  /// The record that starts there, and all its bytes.
  [[nodiscard]] std::pair<io::Record, std::span<const std::byte>> at(std::size_t start) const {
    const auto from_start = std::span(records_).subspan(start);
    auto rest = from_start;
    const io::Record record = io::rows::take_record(rest).value_or(io::Record{});
    return {record, from_start.first(from_start.size() - rest.size())};
  }

  std::vector<std::byte> records_;
  std::vector<std::size_t> starts_;
  detail::KeyLess less_ = nullptr;
};

}  // namespace bsp::peer
