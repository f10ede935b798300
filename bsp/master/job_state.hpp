#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "bsp/checkpoint/contents.hpp"
#include "bsp/config/settings.hpp"
#include "bsp/input/inspector.hpp"
#include "bsp/launch/launchers/launcher.hpp"
#include "bsp/launch/resources.hpp"
#include "bsp/master/job_folder.hpp"
#include "bsp/master/job_log.hpp"
#include "bsp/master/outputs.hpp"
#include "bsp/registry/job_record.hpp"
#include "bsp/wire/mailbox.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::master {

/// What stands behind a bsp::Job.
struct JobState {
  enum class Step : std::uint8_t { prepare, ended_early, peers, finish, published };

  struct Output {
    std::filesystem::path path;
    std::unique_ptr<OutputFile> file;
    bool published = false;
  };

  JobState(std::string app, Config layered) : app_name(std::move(app)), config(std::move(layered)) {}

  /// Read afresh, since `prepare` may change the configuration.
  [[nodiscard]] config::Settings settings() const { return config::Settings(config); }
  [[nodiscard]] std::string name() const;

  [[nodiscard]] std::uint64_t memory() const;
  /// What the inputs that lie in memory leave of `budget`.
  [[nodiscard]] std::uint64_t memory_left(std::uint64_t budget) const;
  [[nodiscard]] int peer_count() const;
  /// Keeps what the first attempt gives, since BLAS rounds differently for other threads or tiles.
  void fix_resources(std::vector<int> threads, std::uint64_t budget);

  std::string app_name;
  std::vector<std::string> app_options;
  Config config;
  launch::Resources resources = launch::usable_resources();

  std::optional<registry::JobRecord> record;
  JobLog log{record};
  int default_peers = resources.cores;
  bool wants_gpus = false;
  bool finishes_while_peers_exit = false;
  int attempts = 0;
  int checkpoints = 0;
  Step step = Step::prepare;

  wire::JobSpec spec;
  JobFolder folder;
  /// Null for local peers. It may keep a file in the folder.
  std::unique_ptr<launch::Launcher> launcher;
  /// Made for the first input, once `prepare` has had its say on the settings.
  std::optional<input::Inspector> inputs;
  RunBudget run_budget;
  /// In the order of `spec.outputs`.
  std::vector<Output> outputs;

  /// Every matrix that the app was given, so that a span of one lasts for the job.
  std::vector<io::Matrix> mapped;

  /// What the peers have sent, until they have all ended.
  std::vector<std::pair<checkpoint::Label, detail::Packet>> reported;
  std::vector<wire::Summary> summaries;

  wire::Mailbox reports;
  Counters counters;
  std::set<std::string, std::less<>> keys_read_by_peers;
};

}  // namespace bsp::master
