#pragma once

#include <cstdint>

#include <bsp/kernels/gemm.hpp>

namespace matmul {

enum class Algorithm : std::uint8_t { classic, strassen };

/// How the user wants the product computed and stored.
struct Method {
  bsp::kernels::GemmOptions options;
  Algorithm algorithm = Algorithm::classic;
  /// The element type of the output: f64 or f32.
  bsp::ElementType output_type = bsp::ElementType::f64;

  /// Returns the type in which terms are summed.
  [[nodiscard]] bsp::ElementType arithmetic() const { return options.arithmetic(bsp::ElementType::f64); }
  /// Returns the type in which a tile is computed and checked. Doubles are rounded to floats only as they are written.
  [[nodiscard]] bsp::ElementType tile_type() const {
    return arithmetic() == bsp::ElementType::f64 ? bsp::ElementType::f64 : output_type;
  }
};

}  // namespace matmul
