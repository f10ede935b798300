/// \file
/// How a matrix product is described to a Device.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <bsp/core/matrix_ref.hpp>
#include <bsp/kernels/matrix_view.hpp>

namespace bsp::kernels {

/// What drives a device: bsp's CPU kernels, CUDA, or OpenMP offloading.
enum class Backend : std::uint8_t { cpu, cuda, openmp };

/// Returns the name that `--backend` takes, such as "cuda".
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

/// How a product is computed. The defaults suit every back end.
struct GemmOptions {
  /// The precision of the arithmetic.
  Precision precision = Precision::f64;
  /// The kernel on a CUDA card. If it is not set, it is `tiled` when one of the two sizes below is set, and otherwise
  /// `cublas`.
  std::optional<Kernel> kernel{};
  /// The number of thread blocks, or of OpenMP teams. They share out all the work, however few they are.
  std::optional<int> grid_size{};
  /// The number of threads in each block, up to 1024.
  std::optional<int> block_size{};
  /// The most levels of Strassen's recursion for each tile, on the cpu back end. Its error is bounded in norm, and not
  /// entry by entry. See strassen_depth.hpp.
  int strassen_depth = 0;
  /// If it is true, only the entries of C on and above its diagonal are wanted, and the others may be left with any
  /// value. The CPU's own kernels then do half the work for a symmetric product such as X'X.
  bool only_upper = false;

  /// Throws std::invalid_argument if no kernel can run with these options.
  void check() const;
  /// Throws std::invalid_argument if `backend` cannot run with these options.
  void check(Backend backend) const;
  /// Returns true if these options choose bsp's own kernels on a CUDA card.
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
  /// The left operand, which is m x k.
  ConstMatrixRef a;
  /// The right operand, which is k x n.
  ConstMatrixRef b;
  /// The result, which is m x n.
  MatrixRef c;
  /// The factor of A B.
  double alpha = 1;
  /// The factor of what C holds beforehand.
  double beta = 0;
  /// How the product is computed.
  GemmOptions options{};
};

/// Some tiles of a Gemm, for a caller that does not hold all of C. A ResultSink supplies the memory of each.
struct TiledGemm {
  /// The left operand, as in Gemm.
  ConstMatrixRef a;
  /// The right operand, as in Gemm.
  ConstMatrixRef b;
  /// The element type of C: f64 or f32.
  ElementType type = ElementType::f64;
  /// The parts of C that are wanted. A GPU computes consecutive tiles together if they have the same columns and each
  /// lies just below the last.
  std::vector<Tile> tiles;
  /// The factor of A B.
  double alpha = 1;
  /// The factor of what a tile's memory holds when the sink supplies it.
  double beta = 0;
  /// How the product is computed.
  GemmOptions options{};
};

/// The memory for one tile of C.
struct Destination {
  /// Row-major memory with the tile's shape and the product's type.
  MatrixRef values;
  /// Set this, from Buffer::pool(), if the same host memory will be offered again. A GPU then page-locks the memory,
  /// keeps `pool` while it is locked, and copies straight into it.
  std::shared_ptr<const void> pool{};
};

/// Takes the tiles of a TiledGemm. For each tile in order, `place` and then `done` are called on the caller's thread.
class ResultSink {
 public:
  virtual ~ResultSink() = default;
  /// Returns the memory for a tile. It must stay valid until done() is called for that tile, and later tiles may be
  /// placed before then.
  virtual Destination place(const Tile& tile) = 0;
  /// Is called when the tile's memory holds its result. The device does not touch that memory again.
  virtual void done(const Tile& tile) = 0;
};

/// C = A B for doubles in host memory, wanted as some tiles of C. TiledGemm is the general form.
struct Product {
  /// The left operand, which is m x k.
  MatrixView<const double> a;
  /// The right operand, which is k x n.
  MatrixView<const double> b;
  /// The parts of C that are wanted.
  std::vector<Tile> tiles;
  /// How the product is computed.
  GemmOptions options{};
};

/// Takes the tiles of a Product. For each tile in order, `place` and then `done` are called on the caller's thread.
class TileSink {
 public:
  virtual ~TileSink() = default;
  /// Returns host memory for a tile's values, which must stay valid until done() is called for it. What it holds
  /// beforehand does not matter.
  virtual MatrixView<double> place(const Tile& tile) = 0;
  /// Is called when the tile's memory holds its result.
  virtual void done(const Tile& tile) = 0;
};

/// The sizes of a product in which A is m x k and B is k x n.
struct GemmShape {
  /// The rows of A and of C.
  std::size_t m = 0;
  /// The columns of A, and the rows of B.
  std::size_t k = 0;
  /// The columns of B and of C.
  std::size_t n = 0;
};

}  // namespace bsp::kernels
