#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "bsp/config/settings.hpp"
#include "bsp/input/inspector.hpp"
#include "bsp/launch/resources.hpp"
#include "bsp/master/job_folder.hpp"
#include "bsp/master/outputs.hpp"
#include "bsp/wire/mailbox.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::master {

/// What stands behind a bsp::Job.
struct JobState {
  enum class Step : std::uint8_t { prepare, peers, finish, published };

  struct Output {
    std::filesystem::path path;
    std::unique_ptr<OutputFile> file;
    bool published = false;
  };

  JobState(std::string app, Config layered) : app_name(std::move(app)), config(std::move(layered)) {}

  /// Read afresh, since `prepare` may change the configuration.
  [[nodiscard]] config::Settings settings() const { return config::Settings(config); }
  [[nodiscard]] std::string name() const;

  std::string app_name;
  Config config;
  launch::Resources resources = launch::usable_resources();
  int default_peers = resources.cores;
  Step step = Step::prepare;

  wire::JobSpec spec;
  JobFolder folder;
  /// Made for the first input, once `prepare` has had its say on the settings.
  std::optional<input::Inspector> inputs;
  RunBudget run_budget;
  /// In the order of `spec.outputs`.
  std::vector<Output> outputs;

  /// Every matrix that the app was given, so that a span of one lasts for the job.
  std::vector<io::Matrix> mapped;

  wire::Mailbox reports;
  Counters counters;
  std::set<std::string, std::less<>> keys_read_by_peers;
};

}  // namespace bsp::master
