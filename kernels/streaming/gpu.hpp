#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <bsp/kernels/device.hpp>

#include "kernels/streaming/operands.hpp"

namespace bsp::kernels::streaming {

enum class Stream : std::uint8_t { upload, compute, download };

/// A point in a stream.
using Event = std::shared_ptr<void>;

struct Launch {
  int blocks = 0;
  int threads = 0;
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

  virtual void upload(Stream stream, void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(Stream stream, void* host, const void* device, std::size_t bytes) = 0;
  /// On the compute stream.
  virtual Launch gemm(const Operands<double>& operands, const GemmOptions& options) = 0;
  virtual Launch gemm(const Operands<float>& operands, const GemmOptions& options) = 0;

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
