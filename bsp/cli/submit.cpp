// bsp-submit: finds an app and becomes it. It links none of the libraries, so that it adds nothing to a job's start.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>

#include "bsp/os/apps.hpp"

namespace {

int refuse(const std::string& cause) {
  std::fprintf(stderr, "bsp: error: %s\n", cause.c_str());
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  const bsp::os::ShippedApps apps(std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path());
  const std::string app = argc > 1 ? argv[1] : "";
  if (app == "--version") return std::puts("bsp " BSP_VERSION) < 0 ? 1 : 0;
  if (app == "--help" || app == "-h") {
    std::printf(
        "Usage: bsp-submit APP [options]\n\n"
        "Runs a job. APP is the path of your own app, or the name of a shipped one:\n  %s\n\n"
        "bsp-submit APP --help lists the options. For example:\n  bsp-submit apps/matmul --peers 2\n",
        apps.names().c_str());
    return 0;
  }
  if (app.empty() || app.starts_with('-')) return refuse("name the app first: bsp-submit APP [options]; see --help");

  const std::filesystem::path program = apps.find(app);
  if (program.empty()) return refuse(apps.not_found(app));
  std::string name = program;
  argv[1] = name.data();
  ::execv(program.c_str(), argv + 1);
  return refuse(app + ": cannot run: " + std::generic_category().message(errno));
}
