#pragma once

#include <atomic>
#include <filesystem>

namespace bsp::io {

/// A file or an empty folder that is removed when this object is destroyed, or when a signal ends the process first.
class Leftover {
 public:
  explicit Leftover(std::filesystem::path path);
  Leftover(const Leftover&) = delete;
  Leftover& operator=(const Leftover&) = delete;
  ~Leftover();

  /// Removes all of this process's, the latest first. A signal handler may call it, on its way out.
  static void remove_all() noexcept;

 private:
  std::filesystem::path path_;
  std::atomic<const char*>* slot_ = nullptr;
};

}  // namespace bsp::io
