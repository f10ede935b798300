// The subcommands of `bsp`.
#pragma once

#include <memory>

#include <bsp/config.hpp>
#include <bsp/io/options.hpp>
#include <bsp/options.hpp>

namespace bsp::cli {

class Command {
 public:
  virtual ~Command() = default;
  virtual void options(Options& options) = 0;
  virtual void run(const Config& config) = 0;
};

/// What the configuration says, with this process's cores and memory.
io::ReadOptions reading(const Config& config);
io::WriteOptions writing(const Config& config);

std::unique_ptr<Command> make_bench_io();

std::unique_ptr<Command> make_cat();
std::unique_ptr<Command> make_conf();
std::unique_ptr<Command> make_convert();
std::unique_ptr<Command> make_devices();
std::unique_ptr<Command> make_generate();
std::unique_ptr<Command> make_info();
std::unique_ptr<Command> make_job_kill();
std::unique_ptr<Command> make_job_list();
std::unique_ptr<Command> make_job_logs();
std::unique_ptr<Command> make_job_status();
std::unique_ptr<Command> make_new();

}  // namespace bsp::cli
