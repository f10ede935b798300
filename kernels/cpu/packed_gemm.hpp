#pragma once

#include <bsp/kernels/gemm.hpp>

#include "kernels/cpu/micro_kernels.hpp"
#include "kernels/cpu/workspace.hpp"

namespace bsp::kernels::cpu {

/// bsp's own product for the CPU. Its result does not depend on the number of threads, and without Strassen's
/// recursion an entry does not depend on how C was cut into tiles either.
class PackedGemm {
 public:
  PackedGemm(const InstructionSet& kernels, int threads) : kernels_(&kernels), threads_(threads) {}

  [[nodiscard]] const char* name() const { return kernels_->name; }
  /// Returns how many terms of an entry are summed in registers before they are added to C.
  [[nodiscard]] std::size_t most_depth(ElementType type) const {
    return type == ElementType::f64 ? kernels_->doubles.most_depth : kernels_->floats.most_depth;
  }

  /// Computes in the type of C, which has rows. No dimension may be zero.
  void operator()(const Gemm& product);

 private:
  const InstructionSet* kernels_;
  int threads_;
  Workspace workspace_;
};

}  // namespace bsp::kernels::cpu
