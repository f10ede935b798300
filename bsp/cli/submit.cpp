// bsp-submit: finds an app and becomes it. It links none of the libraries, so that it adds nothing to a job's start.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "bsp/os/apps.hpp"

namespace {

int refuse(const std::string& cause) {
  std::fprintf(stderr, "bsp: error: %s\n", cause.c_str());
  return 2;
}

/// An executable that does not import bsp is taken for a wrapper around some app, and is run as any program is.
bool is_python_app(const std::filesystem::path& path) {
  std::error_code error;
  if (path.extension() != ".py" || !std::filesystem::is_regular_file(path, error)) return false;
  std::ifstream text(path);
  for (std::string line; std::getline(text, line);) {
    if (line.find("import") != std::string::npos && line.find("bsp") != std::string::npos) return true;
  }
  return ::access(path.c_str(), X_OK) != 0;
}

/// Hands the script and its flags to the Python package, which a build tree has in its folder python/.
int run_script(const std::filesystem::path& root, char** script_and_flags) {
  const char* chosen = std::getenv("BSP_PYTHON");
  std::string python = chosen == nullptr ? "python3" : chosen;
  std::string code = R"(import importlib.util, sys
sys.path[:] = [folder for folder in [sys.argv.pop(1), *sys.path] if folder]
if importlib.util.find_spec("bsp") is None:
    print(f"bsp: error: {sys.executable} lacks the package bsp; install it, or set BSP_PYTHON", file=sys.stderr)
    sys.exit(2)
from bsp._commands import submit_script
submit_script())";
  std::string flag = "-c";
  std::error_code error;
  std::string folder = std::filesystem::is_directory(root / "python/bsp", error) ? root / "python" : "";
  std::vector<char*> words{python.data(), flag.data(), code.data(), folder.data()};
  for (char** word = script_and_flags; words.back() != nullptr; ++word) words.push_back(*word);
  ::execvp(python.c_str(), words.data());
  return refuse(python + ": cannot run: " + std::generic_category().message(errno) + "; BSP_PYTHON names another");
}

}  // namespace

int main(int argc, char** argv) {
  const std::filesystem::path root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const bsp::os::ShippedApps apps(root);
  const std::string app = argc > 1 ? argv[1] : "";
  if (app == "--version") return std::puts("bsp " BSP_VERSION) < 0 ? 1 : 0;
  if (app == "--help" || app == "-h") {
    std::printf(
        "Usage: bsp-submit APP [options]\n\n"
        "Runs a job. APP is the path of your own app or Python script, or the name of a shipped one:\n  %s\n\n"
        "bsp-submit APP --help lists the options. For example:\n  bsp-submit apps/matmul --peers 2\n",
        apps.names().c_str());
    return 0;
  }
  if (app.empty() || app.starts_with('-')) return refuse("name the app first: bsp-submit APP [options]; see --help");

  if (is_python_app(app)) return run_script(root, argv + 1);
  if (app.ends_with(".py") && !std::filesystem::exists(app)) return refuse(app + ": there is no such script");
  const std::filesystem::path program = apps.find(app);
  if (program.empty()) return refuse(apps.not_found(app));
  std::string name = program;
  argv[1] = name.data();
  ::execv(program.c_str(), argv + 1);
  return refuse(app + ": cannot run: " + std::generic_category().message(errno));
}
