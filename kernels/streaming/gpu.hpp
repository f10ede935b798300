#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include <bsp/kernels/device.hpp>

#include "kernels/search/card.hpp"
#include "kernels/streaming/operands.hpp"
#include "kernels/streaming/transfer.hpp"

namespace bsp::kernels::streaming {

enum class Stream : std::uint8_t { upload, compute, download };

/// A point in a stream.
using Event = std::shared_ptr<void>;

struct Launch {
  int blocks = 0;
  int threads = 0;
};

/// A copy of rows that are not the same distance apart at its two ends. All sizes but `rows` are in bytes.
struct RowCopy {
  void* to;
  std::size_t to_pitch;
  const void* from;
  std::size_t from_pitch;
  std::size_t row_bytes;
  std::size_t rows;
};

/// What the pipeline needs from a device that has its own memory. The work of one stream runs in order, some time after
/// the call that adds it. Nothing orders two streams, or a stream and the host, but the waits.
class Gpu {
 public:
  virtual ~Gpu() = default;

  [[nodiscard]] virtual std::string engine(const GemmOptions& options) const = 0;
  [[nodiscard]] virtual void* native_stream() { return nullptr; }
  [[nodiscard]] virtual std::uint64_t free_bytes() { return UINT64_MAX; }

  /// Both are aligned to 16 bytes at least.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) = 0;
  /// Page-locks host memory for as long as the result lives. Returns null if the device cannot.
  virtual std::shared_ptr<void> lock_pages(void* /*host*/, std::size_t /*bytes*/) { return nullptr; }

  virtual void upload(Stream stream, void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(Stream stream, void* host, const void* device, std::size_t bytes) = 0;
  /// On the download stream.
  virtual void download_rows(const RowCopy& copy) {
    for (std::size_t row = 0; row < copy.rows; ++row) {
      download(Stream::download, static_cast<std::byte*>(copy.to) + row * copy.to_pitch,
               static_cast<const std::byte*>(copy.from) + row * copy.from_pitch, copy.row_bytes);
    }
  }
  /// These three run on the compute stream.
  virtual void transfer(const Transfer& /*transfer*/) { throw std::runtime_error("this device keeps no operands"); }
  virtual Launch gemm(const Operands<double>& operands, const GemmOptions& options) = 0;
  virtual Launch gemm(const Operands<float>& operands, const GemmOptions& options) = 0;

  /// Returns null if the device has no kernels for searches. They run on the compute stream.
  virtual std::unique_ptr<search::CardKernels> search_kernels() { return nullptr; }

  virtual Event record(Stream stream) = 0;
  /// What is added to `stream` from now on runs after `event`.
  virtual void wait(Stream stream, const Event& event) = 0;
  virtual void wait_on_host(const Event& event) = 0;
  /// Both events must have passed.
  virtual double seconds_between(const Event& first, const Event& second) = 0;
  /// Waits for all streams and ignores their errors, so that this thread can free what they used.
  virtual void settle() noexcept = 0;
};

}  // namespace bsp::kernels::streaming
