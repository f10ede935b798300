#include <algorithm>
#include <array>

#include <bsp/app.hpp>

#include "bsp/cli/command.hpp"
#include "bsp/config/command_line.hpp"
#include "bsp/config/spelling.hpp"
#include "bsp/console.hpp"
#include "bsp/master/signals.hpp"

namespace bsp::cli {
namespace {

struct Entry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Command> (*make)();
};

constexpr std::array commands{
    Entry{"info", "Describe a file, and check its checksums", make_info},
    Entry{"cat", "Print a file as text", make_cat},
    Entry{"convert", "Write a matrix in another format", make_convert},
    Entry{"generate", "Write a random matrix", make_generate},
    Entry{"devices", "List the processor and the GPUs, or say why a back end is unavailable", make_devices},
    Entry{"conf", "Show each configuration value, and where it came from", make_conf},
    Entry{"new", "Start an app of your own", make_new},
};

std::string help() {
  std::string text = "Usage: bsp COMMAND [options]\n\nCommands:\n";
  for (const Entry& entry : commands) text += fmt::format("  {:<10}{}\n", entry.name, entry.summary);
  return text + "\nbsp COMMAND --help lists a command's options. Jobs are run by bsp-submit.\n";
}

void dispatch(const std::vector<std::string>& words) {
  if (words.empty()) throw InputError("name a command; see bsp --help");
  const std::string& name = words.front();
  if (name == "--help" || name == "-h" || name == "--version") {
    console::out(name == "--version" ? fmt::format("bsp {}\n", version()) : help());
    return;
  }
  const auto* entry = std::ranges::find(commands, name, &Entry::name);
  if (entry == commands.end()) {
    std::vector<std::string> names(commands.size());
    std::ranges::transform(commands, names.begin(), &Entry::name);
    const std::string hint = config::suggestion(name, names);
    throw InputError(fmt::format("unknown command {:?}{}", name, hint.empty() ? "; see bsp --help" : hint));
  }

  const auto command = entry->make();
  Options options;
  options.describe(fmt::format("{}.", entry->summary));
  command->options(options);
  config::CommandLine parser("bsp " + name);
  parser.add_group("Options", options);
  if (const auto values = parser.parse(std::span(words).subspan(1))) {
    config::store(options, *values);
    command->run();
  }
}

}  // namespace
}  // namespace bsp::cli

int main(int argc, char** argv) {
  try {
    const bsp::master::SignalGuard signals;
    bsp::cli::dispatch({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    return bsp::console::fail(error);
  }
}
