#pragma once

#include <bsp/bsp.hpp>
#include <bsp/kernels/gemm.hpp>

#include "inputs.hpp"

namespace matmul {

/// The entries of one block of C, as floats or doubles, in memory that can be handed to other processes.
/// Copies share that memory.
class TileBuffer {
 public:
  TileBuffer() = default;
  TileBuffer(bsp::Peer& peer, bsp::Block block, bsp::ElementType type) : block_(block) {
    type == bsp::ElementType::f64 ? allocate<double>(peer) : allocate<float>(peer);
  }

  /// The entries may be changed until they are first sent or written.
  [[nodiscard]] const bsp::kernels::Destination& destination() const { return destination_; }
  [[nodiscard]] const bsp::MatrixRef& values() const { return destination_.values; }

  /// Returns the bytes of some rows, as a message.
  [[nodiscard]] bsp::Array<std::byte> bytes_of(bsp::Range rows) const {
    const std::size_t row_bytes = values().cols * size_of(values().type);
    return bytes_.slice(rows.begin * row_bytes, rows.size() * row_bytes);
  }

  /// Hands the block to the master.
  void write(bsp::Peer& peer) const {
    values().type == bsp::ElementType::f64 ? write_as<double>(peer) : write_as<float>(peer);
  }

 private:
  template <class T>
  void allocate(bsp::Peer& peer) {
    bsp::Buffer<T> buffer = peer.allocate<T>(output_c, block_);
    destination_ = {{buffer.data(), block_.rows.size(), block_.cols.size()}, buffer.pool()};
    bytes_ = buffer.freeze().template as<std::byte>();
  }

  template <class T>
  void write_as(bsp::Peer& peer) const {
    peer.write(output_c, block_, bytes_.as<T>());
  }

  bsp::Block block_;
  bsp::kernels::Destination destination_;
  bsp::Array<std::byte> bytes_;
};

}  // namespace matmul
