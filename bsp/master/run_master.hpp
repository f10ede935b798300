#pragma once

#include <string>
#include <vector>

#include <bsp/app.hpp>

namespace bsp::master {

/// Runs a job from its command line to its published outputs, and returns its exit status.
/// Throws InputError if the command line or the configuration cannot be read.
int run_master(App& app, std::vector<std::string> command_line);

}  // namespace bsp::master
