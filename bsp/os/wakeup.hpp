#pragma once

#include <sys/eventfd.h>

#include "io/file.hpp"

namespace bsp::os {

/// A descriptor that one thread, or a signal handler, makes readable to end another's wait.
class Wakeup {
 public:
  Wakeup() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!descriptor_) io::throw_errno("cannot make an eventfd");
  }

  [[nodiscard]] int fd() const { return descriptor_.get(); }
  void notify() const { ::eventfd_write(fd(), 1); }
  void clear() const {
    eventfd_t count = 0;
    ::eventfd_read(fd(), &count);
  }

 private:
  io::Descriptor descriptor_;
};

}  // namespace bsp::os
