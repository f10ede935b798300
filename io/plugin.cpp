#include "io/plugin.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include <bsp/io/error.hpp>

#include "core/library.hpp"
#include "io/store/location.hpp"

namespace bsp::io {
namespace {

std::string way_to_get(std::string_view plugin) {
  const std::map<std::string_view, std::string_view> packages{{"hdf5", "libhdf5-dev and libdeflate-dev"},
                                                              {"http", "libcurl4-openssl-dev"},
                                                              {"npz", "libzip-dev"},
                                                              {"zarr", "libblosc-dev and libdeflate-dev"}};
  if (packages.contains(plugin)) return fmt::format("install {}, and build bsp again", packages.at(plugin));
  if (plugin == "parquet") return "install the wheel as bsp[parquet], or run scripts/plugins in bsp's sources";
  return "install the wheel, or run scripts/plugins in bsp's sources";
}

}  // namespace

const Plugin& load_plugin(std::string_view name, const std::filesystem::path& file) {
  static std::mutex mutex;
  static std::map<std::string, const Plugin*, std::less<>> loaded;
  const std::lock_guard lock(mutex);
  if (const auto found = loaded.find(name); found != loaded.end()) return *found->second;
  const auto path = core::library_directory() / fmt::format("bsp/io/{}.so", name);
  try {
    if (!std::filesystem::exists(path)) throw std::runtime_error("this bsp was built without it");
    const Plugin* plugin = core::Library(path).symbol<const Plugin>("bsp_io_plugin");
    if (plugin->version != plugin_version) throw std::runtime_error("it belongs to another version of bsp");
    return *(loaded[std::string(name)] = plugin);
  } catch (const std::runtime_error& cause) {
    throw InputError(without_secrets(file.native()),
                     fmt::format("needs the plugin {}, but {}; {}", name, cause.what(), way_to_get(name)));
  }
}

}  // namespace bsp::io
