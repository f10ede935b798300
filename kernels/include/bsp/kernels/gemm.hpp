// How a matrix product is described to a Device.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <bsp/core/matrix_ref.hpp>
#include <bsp/kernels/matrix_view.hpp>

namespace bsp::kernels {

enum class Backend : std::uint8_t { cpu, cuda, openmp };

std::string_view name_of(Backend backend);

/// The precision of the arithmetic, whatever types the matrices have.
enum class Precision : std::uint8_t {
  /// That of C: doubles, unless C holds floats.
  f64,
  /// Floats, even if C holds doubles.
  f32,
  /// Floats, after A and B are cut to 11 significant bits for the tensor cores. Only cuBLAS offers it.
  tf32,
  /// Doubles that cuBLAS 13 may emulate with integer tensor cores. The error is bounded in norm, not entry by entry.
  f64_emulated,
};

/// What multiplies on a CUDA card: cuBLAS, or this library's own kernels.
enum class Kernel : std::uint8_t { cublas, tiled };

struct GemmOptions {
  Precision precision = Precision::f64;
  /// Without it, `tiled` if either size is given, and otherwise `cublas`.
  std::optional<Kernel> kernel{};
  /// Thread blocks, or OpenMP teams. They share out all the work, however few they are.
  std::optional<int> grid_size{};
  /// Threads in each, up to 1024.
  std::optional<int> block_size{};
  /// The most levels of Strassen's recursion for each tile, on the cpu back end. Its error is bounded in norm, and not
  /// entry by entry. See strassen_depth.hpp.
  int strassen_depth = 0;

  /// Throws std::invalid_argument for what no kernel can run.
  void check() const;
  /// The same for what `backend` cannot run.
  void check(Backend backend) const;
  [[nodiscard]] bool tiled() const { return kernel ? kernel == Kernel::tiled : grid_size || block_size; }
  /// Returns f64 or f32: the type in which the terms of a C of type `result` are summed.
  [[nodiscard]] ElementType arithmetic(ElementType result) const {
    return precision == Precision::f32 || precision == Precision::tf32 ? ElementType::f32 : result;
  }
};

/// C = alpha A B + beta C.
///
/// A and B may have any element type, stride and transposition, and are converted as they are read. C holds f64 or
/// f32, and must not overlap them. With beta zero, C is never read. Each of the three may lie in host memory, where it
/// can be larger than the device, or in a DeviceBuffer of floats or doubles.
struct Gemm {
  ConstMatrixRef a;
  ConstMatrixRef b;
  MatrixRef c;
  double alpha = 1;
  double beta = 0;
  GemmOptions options{};
};

/// Some tiles of a Gemm, for a caller that does not hold all of C. A ResultSink supplies the memory of each.
struct TiledGemm {
  ConstMatrixRef a;
  ConstMatrixRef b;
  /// The element type of C: f64 or f32.
  ElementType type = ElementType::f64;
  /// A GPU computes consecutive tiles together if they have the same columns and each lies just below the last.
  std::vector<Tile> tiles;
  double alpha = 1;
  double beta = 0;
  GemmOptions options{};
};

/// The memory for one tile of C.
struct Destination {
  /// Row-major, with the tile's shape and the product's type.
  MatrixRef values;
  /// Set this, from Buffer::pool(), if the same host memory will be offered again. A GPU then page-locks the memory,
  /// keeps `pool` while it is locked, and copies straight into it.
  std::shared_ptr<const void> pool{};
};

/// Takes the tiles of a TiledGemm. For each tile in order, `place` and then `done` are called on the caller's thread.
class ResultSink {
 public:
  virtual ~ResultSink() = default;
  virtual Destination place(const Tile& tile) = 0;
  virtual void done(const Tile& tile) = 0;
};

/// C = A B for doubles in host memory, wanted as some tiles of C. TiledGemm is the general form.
struct Product {
  MatrixView<const double> a;
  MatrixView<const double> b;
  std::vector<Tile> tiles;
  GemmOptions options{};
};

/// Takes the tiles of a Product. For each tile in order, `place` and then `done` are called on the caller's thread.
class TileSink {
 public:
  virtual ~TileSink() = default;
  /// Host memory for the tile's values. What it holds beforehand does not matter.
  virtual MatrixView<double> place(const Tile& tile) = 0;
  virtual void done(const Tile& tile) = 0;
};

/// The sizes of a product in which A is m x k and B is k x n.
struct GemmShape {
  std::size_t m = 0;
  std::size_t k = 0;
  std::size_t n = 0;
};

}  // namespace bsp::kernels
