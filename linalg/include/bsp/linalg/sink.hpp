/// \file
/// Where an algorithm puts a result that may be too large to return.
#pragma once

#include <bsp/array.hpp>
#include <bsp/kernels/gemm.hpp>
#include <bsp/records.hpp>

namespace bsp {
class Peer;
}

namespace bsp::linalg {

/// One block of a result, in memory that can be handed to other processes. Copies share that memory.
struct ResultBlock {
  /// Where the block lies in the whole result.
  Block place;
  /// Its row-major entries, with no gaps. They may be changed until the block is first sent or written.
  kernels::Destination destination;
  /// Owns the same memory.
  Array<std::byte> bytes;

  /// Returns the entries.
  [[nodiscard]] const MatrixRef& values() const { return destination.values; }
};

/// Takes one member's blocks of a result, on the thread that called the algorithm. The blocks of all members together
/// cover the result once. To keep a result for yourself, derive from this class and override write().
class BlockSink {
 public:
  virtual ~BlockSink() = default;

  /// Returns false if `block` need not be computed, because an earlier attempt has written it. All members must give
  /// the same answer for the same block.
  [[nodiscard]] virtual bool wants(Block /*block*/) const { return true; }
  /// Returns memory for `block`. By default it lies on the heap.
  [[nodiscard]] virtual ResultBlock allocate(Block block, ElementType type);
  /// Takes a block from allocate() that has been filled.
  virtual void write(const ResultBlock& block) = 0;

  /// Writes a copy of `values` to the block whose first entry is at (`row`, `col`), unless they are empty.
  void write_copy(std::size_t row, std::size_t col, const ConstMatrixRef& values);
};

/// Writes to one of the job's outputs, whose type the entries are converted to.
class OutputSink final : public BlockSink {
 public:
  /// App::prepare() must have declared `output`.
  OutputSink(Peer& peer, const MatrixOutput& output) : peer_(&peer), output_(output) {}

  /// Returns true if Peer::missing() has a part of `block`.
  [[nodiscard]] bool wants(Block block) const override;
  /// Returns memory that the master can write without a copy.
  [[nodiscard]] ResultBlock allocate(Block block, ElementType type) override;
  /// Calls Peer::write().
  void write(const ResultBlock& block) override;

 private:
  Peer* peer_;
  MatrixOutput output_;
};

}  // namespace bsp::linalg
