// The boundary between the io library and a plugin, which is a module that it loads at first use. A job that needs no
// plugin thus pays for none, and bsp can be built without their libraries.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace bsp::io {

struct Format;
class Store;

/// It changes with every change to Plugin, Format, MatrixSource or Store.
inline constexpr int plugin_version = 2;

/// A plugin provides either a format or a store.
struct Plugin {
  int version = plugin_version;
  const Format* format = nullptr;
  std::shared_ptr<Store> (*open_store)() = nullptr;
};

/// Throws InputError if the plugin is missing. That names the `file` that needs it, and the way to get it.
const Plugin& load_plugin(std::string_view name, const std::filesystem::path& file);

}  // namespace bsp::io

/// Each plugin defines this.
extern "C" const bsp::io::Plugin bsp_io_plugin;
