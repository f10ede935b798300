#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "bsp/wire/frame.hpp"

namespace bsp::launch {

/// What turns an execution of the app into a peer. It travels in the environment, which other users cannot read.
struct Invitation {
  int index = 0;
  int count = 0;
  std::string master_endpoint;
  std::filesystem::path job_directory;
  wire::Membership membership;

  [[nodiscard]] std::map<std::string, std::string> to_environment() const;

  /// This process's invitation, if it has one. It is used up, so that a job that the peer starts has its own master.
  static std::optional<Invitation> take_from_environment();
};

}  // namespace bsp::launch
