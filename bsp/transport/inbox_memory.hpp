#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include <bsp/stream.hpp>

#include "bsp/transport/heap_pool.hpp"

namespace bsp::transport {

/// Bounds the memory that received bytes take. What comes past the budget lies in mapped scratch files, which the
/// kernel can page out, so that a superstep has no limit on its volume and views of it stay valid.
class InboxMemory {
 public:
  /// With no budget.
  InboxMemory() = default;
  InboxMemory(std::uint64_t budget_bytes, std::filesystem::path scratch_dir)
      : budget_(budget_bytes), scratch_dir_(std::move(scratch_dir)) {}

  /// Smaller packets are barriers' frames and the ends of lanes, of which a superstep has few.
  static bool counts(const detail::Bytes& bytes) { return bytes.size() >= 4096; }

  /// `bytes`, or their copy in a scratch file.
  detail::Bytes keep(detail::Bytes bytes);
  /// The same for a packet that this process sends to itself. The sender may keep its arrays for ever, so they count
  /// only for as long as the packet lives.
  detail::Packet keep_own(detail::Packet packet);
  /// Room to assemble a packet in.
  Buffer<std::byte> allocate(std::size_t size);

  [[nodiscard]] std::uint64_t bytes_spilled() const { return spilled_; }

 private:
  struct ScratchFile;
  struct Held {
    std::weak_ptr<const detail::Storage> storage;
    std::size_t size;
  };

  /// Counts `bytes` for as long as `holder` lives, or copies them to a scratch file.
  detail::Bytes keep(detail::Bytes bytes, const std::shared_ptr<const detail::Storage>& holder);
  bool fits(std::size_t size);
  void hold(const std::shared_ptr<const detail::Storage>& storage, std::size_t size);
  Buffer<std::byte> spill(std::size_t size);

  std::uint64_t budget_ = UINT64_MAX;
  std::filesystem::path scratch_dir_;

  /// It may list some that have been dropped since the last count.
  std::vector<Held> held_;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t bytes_since_count_ = 0;

  /// The newest scratch file, which goes once nothing views it, and the room left in it.
  std::weak_ptr<ScratchFile> file_;
  std::span<std::byte> room_;
  std::uint64_t spilled_ = 0;
  HeapPool heap_;
};

}  // namespace bsp::transport
