#include "bsp/config/command_line.hpp"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <sstream>

#include <bsp/app.hpp>

#include "bsp/config/file_settings.hpp"
#include "bsp/config/layers.hpp"
#include "bsp/config/spelling.hpp"
#include "bsp/console.hpp"
#include "io/store/location.hpp"

namespace bsp::config {
namespace {

namespace po = boost::program_options;
using detail::OptionSpec;

constexpr unsigned help_columns = 110;

std::string shown_name(const OptionSpec& spec) { return spec.is_positional ? spec.value_name : "--" + spec.name; }

void describe_flag(po::options_description& description, const OptionSpec& spec) {
  const std::string names = spec.letter == 0 ? spec.name : spec.name + ',' + spec.letter;
  std::string help = spec.help;
  if (spec.is_required) help += " (required)";
  if (!spec.is_required && !spec.default_text.empty()) help += fmt::format(" (default: {})", spec.default_text);
  if (!spec.key.empty()) help += fmt::format(" [{}]", spec.key);
  if (spec.is_switch) {
    description.add_options()(names.c_str(), help.c_str());
  } else {
    description.add_options()(names.c_str(), po::value<std::string>()->value_name(spec.value_name), help.c_str());
  }
}

void describe_built_in_flags(po::options_description& description) {
  description.add_options()("help,h", "show this help")("version", "show the version");
}

/// Returns what is wrong with `text`, if anything.
std::optional<std::string> store_one(const OptionSpec& spec, std::string text, bool first) {
  if (!spec.choices.empty()) {
    const auto choice = std::ranges::find_if(
        spec.choices, [&](const std::string& allowed) { return ::strcasecmp(allowed.c_str(), text.c_str()) == 0; });
    if (choice == spec.choices.end()) return is_not(text, fmt::format("one of {}", fmt::join(spec.choices, ", ")));
    text = *choice;
  }
  if (double number = 0; spec.minimum && TextCodec<double>::parse(text, number) && !(number >= *spec.minimum)) {
    return fmt::format("it must be at least {}, not {}", *spec.minimum, text);
  }
  if (double number = 0; spec.maximum && TextCodec<double>::parse(text, number) && !(number <= *spec.maximum)) {
    return fmt::format("it must be at most {}, not {}", *spec.maximum, text);
  }
  if (const auto expected = spec.store(text, first)) return is_not(text, *expected);
  return std::nullopt;
}

/// Moves each value of the form FILE=VALUE, where FILE exists, to the key for that file.
void take_values_for_one_input(const OptionSpec& spec, OptionValues& values, Config& config) {
  std::map<std::filesystem::path, std::string> given;
  std::erase_if(values[spec.name], [&](const std::string& text) {
    const std::size_t equals = text.rfind('=', text.size() - 2);
    if (equals == std::string::npos) return false;
    std::error_code error;
    const std::string named = text.substr(0, equals);
    if (!io::is_url(named) && !std::filesystem::exists(named, error)) return false;
    const std::filesystem::path file = io::canonical_path(io::without_secrets(named));
    if (given.try_emplace(file, text.substr(equals)).first->second != text.substr(equals)) {
      throw InputError(
          fmt::format("--{} has two values for {}, but a job reads a file in one way; `bsp convert` can save the other",
                      spec.name, text.substr(0, equals)));
    }
    lay_over(config, key_for_one_input(spec.key, file),
             {.value = text.substr(equals + 1), .origin = "--" + spec.name, .is_literal = true});
    return true;
  });
  if (values[spec.name].empty()) values.erase(spec.name);
}

}  // namespace

void CommandLine::add_group(std::string title, const Options& options) {
  groups_.push_back({std::move(title), &options});
  std::set<std::string> taken{"--help", "-h", "--version"};
  for (const OptionSpec* spec : specs()) {
    for (const std::string& name : {"--" + spec->name, std::string{'-', spec->letter}}) {
      if (name.back() != 0 && !taken.insert(name).second) throw MisuseError("the option " + name + " is already taken");
    }
  }
}

std::vector<const OptionSpec*> CommandLine::specs() const {
  std::vector<const OptionSpec*> all;
  for (const Group& group : groups_) {
    for (const OptionSpec& spec : group.options->specs()) all.push_back(&spec);
  }
  return all;
}

std::optional<OptionValues> CommandLine::parse(std::span<const std::string> arguments) const {
  po::options_description flags;
  describe_built_in_flags(flags);
  std::vector<const OptionSpec*> positionals;
  std::vector<std::string> names{"help", "version"};
  for (const OptionSpec* spec : specs()) {
    if (spec->is_positional) {
      positionals.push_back(spec);
    } else {
      describe_flag(flags, *spec);
      names.push_back(spec->name);
    }
  }

  std::vector<po::option> found;
  try {
    const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    found = po::command_line_parser({arguments.begin(), arguments.end()}).options(flags).style(style).run().options;
  } catch (const po::unknown_option& error) {
    std::string flag = error.get_option_name();
    flag.resize(std::min(flag.find('='), flag.size()));
    const std::string hint = suggestion(flag.substr(std::min(flag.find_first_not_of('-'), flag.size())), names, "--");
    throw InputError(fmt::format("unknown option {}{}", flag, hint.empty() ? "; see --help" : hint));
  } catch (const po::error& error) {
    throw InputError(error.what());
  }

  for (const po::option& option : found) {
    if (option.string_key != "help" && option.string_key != "version") continue;
    console::out(option.string_key == "help" ? help() : fmt::format("bsp {}\n", version()));
    return std::nullopt;
  }
  OptionValues values;
  auto positional = positionals.begin();
  for (const po::option& option : found) {
    const std::string text = option.value.empty() ? "true" : option.value.front();
    if (!option.string_key.empty()) {
      if (text.empty()) throw InputError(fmt::format("--{}: its value is empty", option.string_key));
      values[option.string_key].push_back(text);
      continue;
    }
    if (positional == positionals.end()) throw InputError(fmt::format("unexpected argument {:?}; see --help", text));
    values[(*positional)->name].push_back(text);
    if (!(*positional)->is_list) ++positional;
  }
  return values;
}

std::string CommandLine::help() const {
  std::string usage = fmt::format("Usage: {} [options]", program_);
  std::string arguments;
  for (const OptionSpec* spec : specs()) {
    if (!spec->is_positional) continue;
    usage += spec->is_required ? " " + spec->value_name : " [" + spec->value_name + "]";
    arguments += fmt::format("  {}\n      {}\n", spec->value_name, spec->help);
  }
  std::ostringstream text;
  text << usage << '\n';
  for (const Group& group : groups_) {
    if (!group.options->summary().empty()) text << '\n' << group.options->summary() << '\n';
  }
  if (!arguments.empty()) text << "\nArguments:\n" << arguments;
  for (const Group& group : groups_) {
    po::options_description flags(group.title, help_columns, help_columns * 3 / 5);
    for (const OptionSpec& spec : group.options->specs()) {
      if (!spec.is_positional) describe_flag(flags, spec);
    }
    if (&group == &groups_.back()) describe_built_in_flags(flags);
    if (!flags.options().empty()) text << '\n' << flags;
  }
  return text.str();
}

void merge_with_config(const Options& options, OptionValues& values, Config& config) {
  for (const OptionSpec& spec : options.specs()) {
    if (spec.key.empty()) continue;
    if (values.contains(spec.name) && is_text_key(spec.key)) take_values_for_one_input(spec, values, config);
    const auto given = values.find(spec.name);
    if (given != values.end()) {
      const std::string text = spec.is_list ? fmt::to_string(fmt::join(given->second, ",")) : given->second.back();
      if (lay_over(config, spec.key, {.value = text, .origin = "--" + spec.name, .is_literal = true})) continue;
      values.erase(given);
    }
    std::vector<std::string> texts = config.list(spec.key);
    if (texts.empty()) continue;
    if (!spec.is_list) texts = {config.get(spec.key)};
    for (const std::string& text : texts) {
      if (const auto problem = store_one(spec, text, true)) config.reject(spec.key, *problem);
    }
    values[spec.name] = std::move(texts);
  }
}

void store(const Options& options, const OptionValues& values) {
  for (const OptionSpec& spec : options.specs()) {
    const auto given = values.find(spec.name);
    if (given == values.end()) {
      if (spec.is_required) throw InputError(fmt::format("{} is required; see --help", shown_name(spec)));
      continue;
    }
    for (const std::string& text : given->second) {
      if (const auto problem = store_one(spec, text, &text == given->second.data())) {
        throw InputError(fmt::format("{}: {}", shown_name(spec), *problem));
      }
    }
  }
}

}  // namespace bsp::config
