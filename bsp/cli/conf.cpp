// bsp conf.
#include <algorithm>

#include "bsp/cli/command.hpp"
#include "bsp/config/spelling.hpp"
#include "bsp/console.hpp"

namespace bsp::cli {
namespace {

/// The value as a job would read it, or as it is written if a job could not.
std::string shown_value(const Config& config, const std::string& key) {
  try {
    return config.get(key, "");
  } catch (const InputError&) {
    return config.entries().at(key).value + " (unresolved)";
  }
}

class Conf final : public Command {
 public:
  void options(Options& options) override {
    options.add("key", key_, "print only this key's value").value_name("KEY").positional();
  }

  void run(const Config& config) override {
    std::vector<std::string> keys;
    for (const auto& [key, entry] : config.entries()) keys.push_back(key);
    if (key_) {
      if (!config.entries().contains(*key_))
        throw InputError("there is no key " + *key_ + config::suggestion(*key_, keys));
      console::out(config.get(*key_, "") + "\n");
      return;
    }
    const std::size_t width = std::ranges::max(keys, {}, &std::string::size).size();
    for (const auto& [key, entry] : config.entries()) {
      console::out(fmt::format("{:<{}} = {:<12} # {}{}\n", key, width, shown_value(config, key), entry.origin,
                               entry.is_final ? ", final" : ""));
    }
  }

 private:
  std::optional<std::string> key_;
};

}  // namespace

std::unique_ptr<Command> make_conf() { return std::make_unique<Conf>(); }

}  // namespace bsp::cli
