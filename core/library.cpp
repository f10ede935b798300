#include "core/library.hpp"

#include <dlfcn.h>

#include <stdexcept>

namespace bsp::core {

Library::Library(const std::string& path) : handle_(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw std::runtime_error(::dlerror());
}

void* Library::address_of(const char* name) const {
  void* address = ::dlsym(handle_, name);
  if (address == nullptr) throw std::runtime_error(::dlerror());
  return address;
}

std::filesystem::path library_directory() {
  static const char anchor = 0;
  Dl_info library{};
  ::dladdr(&anchor, &library);
  return std::filesystem::canonical(library.dli_fname).parent_path();
}

}  // namespace bsp::core
