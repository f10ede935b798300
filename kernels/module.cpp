#include "kernels/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace bsp::kernels {

Library::Library(const std::string& path) : handle_(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw std::runtime_error(::dlerror());
}

void* Library::address_of(const char* name) const {
  void* address = ::dlsym(handle_, name);
  if (address == nullptr) throw std::runtime_error(::dlerror());
  return address;
}

std::filesystem::path module_path(std::string_view name) {
  static const char anchor = 0;
  Dl_info kernels{};
  ::dladdr(&anchor, &kernels);
  return std::filesystem::canonical(kernels.dli_fname).parent_path() / fmt::format("bsp/{}.so", name);
}

const Module& load_module(Backend backend) {
  const auto path = module_path(name_of(backend));
  if (!std::filesystem::exists(path)) {
    throw std::runtime_error(fmt::format("this bsp was built without the {} back end", name_of(backend)));
  }
  const Module& module = *Library(path).symbol<const Module>("bsp_kernels_module");
  if (module.version != module_version) throw std::runtime_error(path.string() + " belongs to another version of bsp");
  return module;
}

}  // namespace bsp::kernels
