#include "io/store/store.hpp"

#include <fmt/format.h>

#include <atomic>

#include <bsp/io/error.hpp>

#include "io/plugin.hpp"
#include "io/store/location.hpp"

namespace bsp::io {
namespace {

std::atomic<const Plugin*> s3_in_use = nullptr;

}  // namespace

std::shared_ptr<Store> store_for(const std::filesystem::path& url) {
  const std::string scheme = url.native().substr(0, url.native().find(':'));
  if (scheme == "https" || scheme == "http") return load_plugin("http", url).open_store();
  if (scheme != "s3") {
    throw InputError(url, fmt::format("bsp knows s3:// and https://, but not {}://; a store with the API of S3 is "
                                      "reached as s3://, with AWS_ENDPOINT_URL set",
                                      scheme));
  }
  const Plugin& plugin = load_plugin("s3", url);
  s3_in_use = &plugin;
  return plugin.open_store();
}

std::shared_ptr<WritableStore> writable_store_for(const std::filesystem::path& url) {
  auto store = std::dynamic_pointer_cast<WritableStore>(store_for(url));
  if (!store) throw InputError(without_secrets(url.native()), "cannot write: a web address serves only as an input");
  return store;
}

std::map<std::string, std::string> environment_for_stores() {
  const Plugin* plugin = s3_in_use;
  if (plugin == nullptr) return {};
  return std::dynamic_pointer_cast<WritableStore>(plugin->open_store())->environment();
}

std::uint64_t part_bytes_for(std::uint64_t bytes) {
  constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;
  return std::max(WritableStore::usual_part_bytes, (bytes / (WritableStore::most_parts - 1) / mebibyte + 1) * mebibyte);
}

}  // namespace bsp::io
