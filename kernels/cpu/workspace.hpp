#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

#include "kernels/result.hpp"

namespace bsp::kernels::cpu {

/// Scratch memory that is kept from one product to the next. Large amounts lie in huge pages where the system has
/// them, which spares the TLB and most page faults.
class Workspace {
 public:
  /// Returns the memory that room for `bytes` really takes.
  static std::size_t bytes_for(std::size_t bytes) { return round_up(bytes, alignment_for(bytes)); }

  /// Returns room for `count` values, aligned to a cache line. Earlier results of this call become invalid.
  template <class T>
  T* reserve(std::size_t count) {
    if (count * sizeof(T) > bytes_) {
      const std::size_t alignment = alignment_for(count * sizeof(T));
      memory_.reset();
      bytes_ = 0;
      memory_.reset(std::aligned_alloc(alignment, round_up(count * sizeof(T), alignment)));
      if (!memory_) throw std::bad_alloc();
      bytes_ = round_up(count * sizeof(T), alignment);
      if (alignment == huge_page) ::madvise(memory_.get(), bytes_, MADV_HUGEPAGE);
    }
    return static_cast<T*>(memory_.get());
  }

 private:
  static constexpr std::size_t huge_page = std::size_t{2} << 20;
  static std::size_t alignment_for(std::size_t bytes) { return bytes >= huge_page / 4 ? huge_page : 64; }

  std::unique_ptr<void, decltype(&std::free)> memory_{nullptr, std::free};
  std::size_t bytes_ = 0;
};

}  // namespace bsp::kernels::cpu
