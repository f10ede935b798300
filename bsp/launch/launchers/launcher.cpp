#include "bsp/launch/launchers/launcher.hpp"

#include <array>

#include "bsp/config/settings.hpp"
#include "bsp/wire/environment.hpp"

namespace bsp::launch {

std::unique_ptr<Launcher> make_launcher(const Config& config) {
  constexpr std::array makers{make_slurm, make_mpirun, make_ssh, make_external};
  const std::size_t chosen = config::choice(config, "bsp.launcher", config::launchers);
  if (chosen == 0 && config.entries().at("bsp.launcher.hosts").origin == "--hosts") {
    config.reject("bsp.launcher.hosts", "it needs --launcher ssh or mpirun");
  }
  return chosen == 0 ? nullptr : makers.at(chosen - 1)(config);
}

std::vector<std::string> launcher_command(const Config& config, const char* usual) {
  std::vector<std::string> words = config::words(config, "bsp.launcher.command");
  if (words.empty()) words.emplace_back(usual);
  return words;
}

std::string run_or_fetch(std::string_view prepare_fetch) {
  return fmt::format(R"([ -x "$0" ] && exec "$0"; {}exec bash -c 'eval "${}"')", prepare_fetch, wire::fetch_variable);
}

}  // namespace bsp::launch
