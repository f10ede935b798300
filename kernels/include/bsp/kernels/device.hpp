#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <bsp/kernels/matrix_view.hpp>

namespace bsp::kernels {

enum class Backend : std::uint8_t { cpu, cuda };

std::string_view name_of(Backend backend);

struct DeviceInfo {
  Backend backend = Backend::cpu;
  int id = 0;
  std::string name;
};

/// C = A B, wanted as some tiles of C. A and B are in host memory, and may be mapped files.
struct Product {
  MatrixView<const double> a;
  MatrixView<const double> b;
  std::vector<Tile> tiles;
};

/// Takes the tiles of a product. For each tile in order, `place` and then `done` are called on the caller's thread.
class TileSink {
 public:
  virtual ~TileSink() = default;
  /// Host memory for the tile's values. What it holds beforehand does not matter.
  virtual MatrixView<double> place(const Tile& tile) = 0;
  virtual void done(const Tile& tile) = 0;
};

/// A peer's processor or GPU. One thread at a time may use it. A failed call throws std::runtime_error.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  /// What does the multiplying, such as "OpenBLAS 0.3.21, Zen kernels".
  [[nodiscard]] virtual std::string engine() const = 0;

  /// Throws std::invalid_argument if the shapes do not agree.
  void multiply(const Product& product, TileSink& sink);
  /// c = a b, all in host memory.
  void gemm(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c);

 protected:
  /// The shapes have been checked, and no dimension of A or of a tile is zero.
  virtual void multiply_tiles(const Product& product, TileSink& sink) = 0;
};

}  // namespace bsp::kernels
