#pragma once

#include <malloc.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace bsp::graph::detail {

/// Takes weights in any order of their positions. Stores to one array would touch all its pages at once, while the
/// edges that were read are still held; these bins take memory only as they fill.
class WeightBins {
 public:
  explicit WeightBins(std::size_t count) : count_(count), bins_((count + bin_size - 1) / bin_size) {
    for (Bin& bin : bins_) {
      bin.offsets.reserve(bin_size);
      bin.weights.reserve(bin_size);
    }
  }

  void add(std::uint32_t position, double weight) {
    Bin& bin = bins_[position / bin_size];
    bin.offsets.push_back(static_cast<std::uint16_t>(position % bin_size));
    bin.weights.push_back(weight);
  }

  /// Each position must have had its weight.
  std::vector<double> in_order() && {
    std::vector<double> all;
    all.reserve(count_);
    for (Bin& bin : bins_) {
      const std::size_t first = all.size();
      all.resize(first + bin.weights.size());
      for (std::size_t index = 0; index < bin.weights.size(); ++index)
        all[first + bin.offsets[index]] = bin.weights[index];
      bin = {};
      ::malloc_trim(0);
    }
    return all;
  }

 private:
  static constexpr std::size_t bin_size = std::size_t{1} << 16;

  struct Bin {
    std::vector<std::uint16_t> offsets;
    std::vector<double> weights;
  };

  std::size_t count_;
  std::vector<Bin> bins_;
};

}  // namespace bsp::graph::detail
