// Parsing a command line against Options.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <bsp/config.hpp>
#include <bsp/options.hpp>

namespace bsp::config {

/// The text that each option was given, by its name.
using OptionValues = std::map<std::string, std::vector<std::string>>;

/// A program's options, in the groups that its --help shows. It adds --help and --version itself.
class CommandLine {
 public:
  explicit CommandLine(std::string program) : program_(std::move(program)) {}

  /// `options` must outlive this. Throws MisuseError if a name is taken.
  void add_group(std::string title, const Options& options);

  /// Throws InputError. Returns nothing once it has printed the help or the version.
  [[nodiscard]] std::optional<OptionValues> parse(std::span<const std::string> arguments) const;

 private:
  struct Group {
    std::string title;
    const Options* options;
  };

  [[nodiscard]] std::vector<const detail::OptionSpec*> specs() const;
  [[nodiscard]] std::string help() const;

  std::string program_;
  std::vector<Group> groups_;
};

/// Makes flags the last layer of `config`, and gives each option that has no flag the value of its key.
void merge_with_config(const Options& options, OptionValues& values, Config& config);

/// Checks the values and stores them in the options' variables. Throws InputError.
void store(const Options& options, const OptionValues& values);

}  // namespace bsp::config
