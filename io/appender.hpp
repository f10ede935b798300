#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/atomic_file.hpp"

namespace bsp::io {

/// Writes a file front to back in large pieces, starting the write-back of each.
class Appender {
 public:
  explicit Appender(AtomicFile& output) : output_(&output) {}

  void append(std::span<const std::byte> bytes) {
    if (pending_.size() + bytes.size() > piece_bytes) flush();
    if (bytes.size() > piece_bytes) {
      write(bytes);
    } else {
      pending_.insert(pending_.end(), bytes.begin(), bytes.end());
    }
  }

  void flush() {
    write(pending_);
    pending_.clear();
  }

  /// The offset that the next byte will have.
  [[nodiscard]] std::uint64_t position() const { return written_ + pending_.size(); }

 private:
  static constexpr std::size_t piece_bytes = std::size_t{1} << 20;

  void write(std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    output_->file().write_at(written_, bytes);
    output_->settled(written_, bytes.size());
    written_ += bytes.size();
  }

  AtomicFile* output_;
  std::vector<std::byte> pending_;
  std::uint64_t written_ = 0;
};

}  // namespace bsp::io
