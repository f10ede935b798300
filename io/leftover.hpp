#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>

namespace bsp::io {

/// A file or a folder that is removed when this object is destroyed, or when a signal ends the process first.
class Leftover {
 public:
  /// What becomes of a folder that is not empty.
  enum class Contents : std::uint8_t { keep_it, go_with_it };

  explicit Leftover(std::filesystem::path path, Contents contents = Contents::keep_it);
  Leftover(const Leftover&) = delete;
  Leftover& operator=(const Leftover&) = delete;
  ~Leftover();

  /// Removes all of this process's, the latest first. A signal handler may call it, on its way out.
  static void remove_all() noexcept;

 private:
  void remove() const noexcept;

  std::filesystem::path path_;
  Contents contents_;
  std::atomic<const Leftover*>* slot_ = nullptr;
};

}  // namespace bsp::io
