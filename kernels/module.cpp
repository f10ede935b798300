#include "kernels/module.hpp"

#include <fmt/format.h>

namespace bsp::kernels {

std::filesystem::path module_path(std::string_view name) {
  return core::library_directory() / fmt::format("bsp/{}.so", name);
}

const Module& load_module(Backend backend) {
  const auto path = module_path(name_of(backend));
  if (!std::filesystem::exists(path)) {
    throw std::runtime_error(fmt::format("this bsp was built without the {} back end", name_of(backend)));
  }
  const Module& module = *core::Library(path).symbol<const Module>("bsp_kernels_module");
  if (module.version != module_version) throw std::runtime_error(path.string() + " belongs to another version of bsp");
  return module;
}

}  // namespace bsp::kernels
