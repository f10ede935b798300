// bsp-submit: finds an app and becomes it. It links none of the libraries, so that it adds nothing to a job's start.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>

namespace {

namespace fs = std::filesystem;

fs::path shipped_directory() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "libexec/bsp"; }

bool is_program(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) && ::access(path.c_str(), X_OK) == 0;
}

std::string shipped_names() {
  std::set<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(shipped_directory(), error)) names.insert(entry.path().filename());
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list.empty() ? "none" : list;
}

/// The program that APP stands for, or an empty path.
fs::path find_app(std::string_view app) {
  if (is_program(app)) return fs::absolute(app);
  if (app.starts_with("./apps/")) app.remove_prefix(2);
  if (app.starts_with("apps/")) app.remove_prefix(5);
  if (app.ends_with('/')) app.remove_suffix(1);
  const fs::path shipped = shipped_directory() / app;
  return app.find('/') == std::string_view::npos && is_program(shipped) ? shipped : fs::path();
}

int refuse(const std::string& cause) {
  std::fprintf(stderr, "bsp: error: %s\n", cause.c_str());
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string app = argc > 1 ? argv[1] : "";
  if (app == "--version") return std::puts("bsp " BSP_VERSION) < 0 ? 1 : 0;
  if (app == "--help" || app == "-h") {
    std::printf(
        "Usage: bsp-submit APP [options]\n\n"
        "Runs a job. APP is the path of your own app, or the name of a shipped one:\n  %s\n\n"
        "bsp-submit APP --help lists the options. For example:\n  bsp-submit apps/matmul --peers 2\n",
        shipped_names().c_str());
    return 0;
  }
  if (app.empty() || app.starts_with('-')) return refuse("name the app first: bsp-submit APP [options]; see --help");

  const fs::path program = find_app(app);
  if (program.empty()) {
    return refuse(app + " is neither an executable file nor a shipped app (" + shipped_names() + ")");
  }
  std::string name = program;
  argv[1] = name.data();
  ::execv(program.c_str(), argv + 1);
  return refuse(app + ": cannot run: " + std::generic_category().message(errno));
}
