#include "io/leftover.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <ranges>
#include <string_view>

#include "io/file.hpp"

namespace bsp::io {
namespace {

/// Past this many, a leftover is removed by its destructor only.
std::array<std::atomic<const Leftover*>, 256> slots;

/// By system calls alone, since a signal handler must not allocate.
void remove_tree(int parent, const char* name) {  // NOLINT(misc-no-recursion)
  if (::unlinkat(parent, name, 0) == 0) return;
  const Descriptor folder(::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  alignas(dirent64) std::array<char, 2048> entries{};
  for (ssize_t size = 0; folder && (size = ::getdents64(folder.get(), entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const char* entry = entries.data() + at;
      const std::string_view inner = entry + offsetof(dirent64, d_name);
      if (inner != "." && inner != "..") remove_tree(folder.get(), entry + offsetof(dirent64, d_name));
      at += reinterpret_cast<const dirent64*>(entry)->d_reclen;
    }
  }
  ::unlinkat(parent, name, AT_REMOVEDIR);
}

}  // namespace

Leftover::Leftover(std::filesystem::path path, Contents contents) : path_(std::move(path)), contents_(contents) {
  for (auto& slot : slots) {
    if (const Leftover* free = nullptr; slot.compare_exchange_strong(free, this)) {
      slot_ = &slot;
      return;
    }
  }
}

Leftover::~Leftover() {
  remove();
  if (slot_ != nullptr) *slot_ = nullptr;
}

void Leftover::remove() const noexcept {
  if (contents_ == Contents::go_with_it) return remove_tree(AT_FDCWD, path_.c_str());
  if (::unlink(path_.c_str()) != 0) ::rmdir(path_.c_str());
}

void Leftover::remove_all() noexcept {
  for (const auto& slot : std::views::reverse(slots)) {
    if (const Leftover* leftover = slot) leftover->remove();
  }
}

}  // namespace bsp::io
