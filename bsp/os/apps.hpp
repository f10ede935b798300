// Finding an app by the name that the user gave. bsp-submit links no library, so all of this is inline.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

namespace bsp::os {

/// The apps of the installation or the build tree at `root`.
class ShippedApps {
 public:
  explicit ShippedApps(const std::filesystem::path& root) : directory_(root / "libexec/bsp") {}

  /// Returns their names, with commas between them.
  [[nodiscard]] std::string names() const {
    std::set<std::string> sorted;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(directory_, error))
      sorted.insert(entry.path().filename());
    std::string list;
    for (const std::string& name : sorted) list += (list.empty() ? "" : ", ") + name;
    return list.empty() ? "none" : list;
  }

  /// Returns the absolute path of `app` if that is an executable, or else of the shipped app that it names, or else an
  /// empty path.
  [[nodiscard]] std::filesystem::path find(std::string_view app) const {
    if (is_program(app)) return std::filesystem::absolute(app);
    if (app.starts_with("./apps/")) app.remove_prefix(2);
    if (app.starts_with("apps/")) app.remove_prefix(5);
    if (app.ends_with('/')) app.remove_suffix(1);
    const std::filesystem::path shipped = directory_ / app;
    return app.find('/') == std::string_view::npos && is_program(shipped) ? shipped : std::filesystem::path();
  }

  /// Returns the message for an `app` that find() does not know.
  [[nodiscard]] std::string not_found(const std::string& app) const {
    return app + " is neither an executable file nor a shipped app (" + names() + ")";
  }

 private:
  static bool is_program(const std::filesystem::path& path) {
    std::error_code error;
    return std::filesystem::is_regular_file(path, error) && ::access(path.c_str(), X_OK) == 0;
  }

  std::filesystem::path directory_;
};

}  // namespace bsp::os
