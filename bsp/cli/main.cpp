#include <unistd.h>

#include <algorithm>
#include <array>

#include <bsp/app.hpp>

#include "bsp/cli/command.hpp"
#include "bsp/config/command_line.hpp"
#include "bsp/config/layers.hpp"
#include "bsp/config/settings.hpp"
#include "bsp/config/spelling.hpp"
#include "bsp/console.hpp"
#include "bsp/master/signals.hpp"
#include "bsp/memory_plan.hpp"
#include "bsp/os/process.hpp"
#include "bsp/os/resources.hpp"
#include "bsp/peer/debugging.hpp"
#include "io/file.hpp"

namespace bsp::cli {

namespace {

/// The shared flags that a command takes.
enum Takes : std::uint8_t { layers = 1, resources = 2, reads = 4, writes = 8 };

struct Entry {
  std::string_view name;
  std::string_view summary;
  /// Null for the one command that is a job.
  std::unique_ptr<Command> (*make)();
  int takes = 0;
};

constexpr std::array commands{
    Entry{"info", "Describe a file, and check all of it", make_info, layers | resources | reads},
    Entry{"cat", "Print a file as text", make_cat, layers | resources | reads},
    Entry{"convert", "Write a matrix in another format", make_convert, layers | resources | reads | writes},
    Entry{"generate", "Write a random matrix or graph", make_generate, layers | resources | writes},
    Entry{"devices", "List the processor and the GPUs, or say why a back end is unavailable", make_devices},
    Entry{"conf", "Show each configuration value, and where it came from", make_conf, layers},
    Entry{"new", "Start an app of your own", make_new},
    Entry{"job list", "List your running and recent jobs", make_job_list, layers},
    Entry{"job status", "Show where each peer of a job is, and whom it waits for", make_job_status, layers},
    Entry{"job logs", "Print what a job and its peers have logged", make_job_logs, layers},
    Entry{"job kill", "End a job, and wait until it has gone", make_job_kill, layers},
    Entry{"bench io", "Time each way of reading a file", make_bench_io, layers | resources},
    Entry{"bench sync", "Measure this machine's BSP parameters r, g and l", nullptr},
};

/// Lists the commands that start with `group`, such as "job ".
std::string help(const std::string& group) {
  std::string text = "Usage: bsp COMMAND [options]\n\nCommands:\n";
  for (const Entry& entry : commands) {
    if (entry.name.starts_with(group)) text += fmt::format("  {:<12}{}\n", entry.name, entry.summary);
  }
  return text + "\nbsp COMMAND --help lists a command's options. Jobs are run by bsp-submit.\n";
}

[[noreturn]] void become_probe(std::span<const std::string> arguments) {
  const std::string app = os::install_root() / "libexec/bsp/probe";
  std::vector<const char*> words{app.c_str()};
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  words.push_back(nullptr);
  ::execv(app.c_str(), const_cast<char**>(words.data()));
  io::throw_errno("cannot run " + app);
}

void run(const Entry& entry, std::span<const std::string> arguments) {
  if (entry.make == nullptr) become_probe(arguments);
  const auto command = entry.make();
  Options options;
  options.describe(fmt::format("{}.", entry.summary));
  command->options(options);
  config::KeyFlags shared;
  config::LayerFlags files;
  if ((entry.takes & resources) != 0) shared.add_resources();
  if ((entry.takes & reads) != 0) shared.add_reading();
  if ((entry.takes & writes) != 0) shared.add_writing();
  if ((entry.takes & layers) != 0) files.add_to(shared.options);
  config::CommandLine parser(fmt::format("bsp {}", entry.name));
  parser.add_group("Options", options);
  parser.add_group("Shared options", shared.options);
  auto values = parser.parse(arguments);
  if (!values) return;
  config::store(options, *values);
  config::store(shared.options, *values);
  Config config = (entry.takes & layers) == 0 ? Config() : config::load(files.files, files.definitions);
  config::merge_with_config(shared.options, *values, config);
  command->run(config);
}

void dispatch(std::span<const std::string> words) {
  std::string group;
  if (!words.empty() &&
      std::ranges::any_of(commands, [&](const Entry& entry) { return entry.name.starts_with(words[0] + ' '); })) {
    group = words[0] + ' ';
    words = words.subspan(1);
  }
  if (words.empty()) throw InputError(fmt::format("name a command; see bsp {}--help", group));
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "--version") {
    return console::out(words[0] == "--version" ? fmt::format("bsp {}\n", version()) : help(group));
  }
  const std::string name = group + words[0];
  if (const auto* entry = std::ranges::find(commands, name, &Entry::name); entry != commands.end()) {
    return run(*entry, words.subspan(1));
  }
  std::vector<std::string> names(commands.size());
  std::ranges::transform(commands, names.begin(), &Entry::name);
  const std::string hint = config::suggestion(name, names);
  throw InputError(fmt::format("unknown command {:?}{}", name, hint.empty() ? "; see bsp --help" : hint));
}

}  // namespace

io::ReadOptions reading(const Config& config) {
  const os::Resources usable = os::usable_resources();
  io::ReadOptions options = config::read_options(config);
  options.threads = usable.cores;
  options.memory = MemoryPlan(config.find_size("bsp.peer.memory").value_or(usable.memory / 2)).decoded_inputs;
  return options;
}

io::WriteOptions writing(const Config& config) {
  io::WriteOptions options = config::write_options(config);
  options.threads = os::usable_resources().cores;
  return options;
}

}  // namespace bsp::cli

int main(int argc, char** argv) {
  try {
    const bsp::master::SignalGuard signals;
    bsp::peer::print_backtrace_on_crash();
    bsp::os::raise_descriptor_limit();
    bsp::cli::dispatch(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    return bsp::console::fail(error);
  }
}
