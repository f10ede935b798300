#include "io/leftover.hpp"

#include <unistd.h>

#include <array>
#include <ranges>

namespace bsp::io {
namespace {

/// Past this many, a leftover is removed by its destructor only.
std::array<std::atomic<const char*>, 256> slots;

void remove_one(const char* path) {
  if (::unlink(path) != 0) ::rmdir(path);
}

}  // namespace

Leftover::Leftover(std::filesystem::path path) : path_(std::move(path)) {
  for (auto& slot : slots) {
    if (const char* free = nullptr; slot.compare_exchange_strong(free, path_.c_str())) {
      slot_ = &slot;
      return;
    }
  }
}

Leftover::~Leftover() {
  remove_one(path_.c_str());
  if (slot_ != nullptr) *slot_ = nullptr;
}

void Leftover::remove_all() noexcept {
  for (const auto& slot : std::views::reverse(slots)) {
    if (const char* path = slot) remove_one(path);
  }
}

}  // namespace bsp::io
