// The subcommands of `bsp`.
#pragma once

#include <memory>

#include <bsp/options.hpp>

namespace bsp::cli {

class Command {
 public:
  virtual ~Command() = default;
  virtual void options(Options& options) = 0;
  virtual void run() = 0;
};

std::unique_ptr<Command> make_cat();
std::unique_ptr<Command> make_conf();
std::unique_ptr<Command> make_convert();
std::unique_ptr<Command> make_devices();
std::unique_ptr<Command> make_generate();
std::unique_ptr<Command> make_info();
std::unique_ptr<Command> make_new();

}  // namespace bsp::cli
