#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bsp/checkpoint/contents.hpp"
#include "bsp/config/settings.hpp"
#include "bsp/input/inspector.hpp"
#include "bsp/launch/launchers/launcher.hpp"
#include "bsp/master/job_folder.hpp"
#include "bsp/master/loans.hpp"
#include "bsp/os/resources.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::master {

/// What the command line and prepare() decide about a job: its configuration, its inputs, its shared values, and the
/// peers that will run it.
class JobPlan {
 public:
  using OptionValues = std::map<std::string, std::vector<std::string>>;

  JobPlan(std::string app_name, Config config, wire::Loans loans)
      : app_name_(std::move(app_name)), config_(std::move(config)), loans_(std::move(loans)) {}

  [[nodiscard]] std::string name() const { return config_.get("bsp.job.name", app_name_); }
  [[nodiscard]] Config& config() { return config_; }
  [[nodiscard]] const Config& config() const { return config_; }
  /// The settings are read afresh each time, because prepare() may change the configuration.
  [[nodiscard]] config::Settings settings() const { return config::Settings(config_); }
  /// Returns a path in the job's folder, and makes the folder at the first call.
  std::filesystem::path path(const std::filesystem::path& file) { return folder_.get(config_, name()) / file; }
  /// The same for a file that must lie on this host, even if the job's folder is in a store.
  std::filesystem::path local_path(const std::filesystem::path& file) {
    return folder_.get_local(config_, name()) / file;
  }

  /// Records the values of all flags. `of_app` tells which flags are the app's own.
  void set_options(const Options& of_app, OptionValues values);

  // Peers and resources.

  /// Throws InputError if the launcher's settings are wrong.
  void choose_launcher() { launcher_ = launch::make_launcher(config_); }
  /// Returns null if the peers are the master's own children.
  [[nodiscard]] launch::Launcher* launcher() const { return launcher_.get(); }
  void set_default_peer_count(int count) { default_peers_ = count; }
  void set_peer_program(Program program) { peer_program_ = std::move(program); }
  /// Returns nothing if the peers run the master's own executable.
  [[nodiscard]] const std::optional<Program>& peer_program() const { return peer_program_; }
  void request_gpus() { wants_gpus_ = true; }
  void finish_while_peers_exit() { finishes_while_peers_exit_ = true; }
  [[nodiscard]] bool finishes_while_peers_exit() const { return finishes_while_peers_exit_; }
  [[nodiscard]] int peer_count() const;
  /// The cores of the master's host.
  [[nodiscard]] int cores() const { return resources_.cores; }
  /// The budget of each process on the master's host.
  [[nodiscard]] std::uint64_t memory() const;

  // Inputs and shared values. The calls that add an input throw InputError.

  [[nodiscard]] const Loans& loans() const { return loans_; }
  /// Finds the files that the path of an input stands for. A URL gives the same versions at every call.
  io::SharedFileSet find(const std::filesystem::path& path);
  /// Returns true if some peers may have another host than the master's.
  [[nodiscard]] bool spans_hosts() const { return launcher_ || settings().pretended_hosts; }
  void share(const detail::Tag& tag, std::span<const std::byte> bytes, bool is_kept);
  void add_record_input(const detail::Tag& tag, const detail::RecordType* type, const Paths& paths,
                        bool takes_tables = false);
  io::Matrix add_matrix_input(const detail::Tag& tag, const std::filesystem::path& path, Stored stored);
  /// Throws InputError if an input is no longer what it was when it was added.
  void require_unchanged_inputs() const;

  // After prepare().

  /// Fixes the number of peers and the configuration. Throws InputError if the job cannot run with them.
  void complete();
  /// Only the first call counts, because other threads or tiles would round a product differently after a restart.
  void fix_resources(std::vector<int> threads, std::uint64_t budget);
  /// What every attempt tells its peers. An attempt adds the outputs, the checkpoints and the addresses.
  [[nodiscard]] const wire::JobSpec& spec() const { return spec_; }

  /// Describes the app, the options and the inputs, on which a resumed job must agree. It reads every input.
  [[nodiscard]] std::map<std::string, std::string> facts() const;
  /// Takes over the threads, the memory and the shared values of the run that is being resumed. Returns false if that
  /// overrules the user's --threads or --memory.
  bool adopt(const checkpoint::Identity& identity);

 private:
  input::Inspector& inspector();
  [[nodiscard]] Paths given_or_configured(const detail::Tag& tag, const Paths& paths) const;
  /// Returns what is left of `budget` once the inputs that lie in memory have had their part.
  [[nodiscard]] std::uint64_t memory_left(std::uint64_t budget) const;
  void require_descriptors() const;

  std::string app_name_;
  std::vector<std::string> app_options_;
  Config config_;
  os::Resources resources_ = os::usable_resources();
  int default_peers_ = resources_.cores;
  std::optional<Program> peer_program_;
  bool wants_gpus_ = false;
  bool finishes_while_peers_exit_ = false;
  wire::JobSpec spec_;
  JobFolder folder_;
  Loans loans_;
  /// It may keep files in the folder, so it is destroyed first.
  std::unique_ptr<launch::Launcher> launcher_;
  /// It is made for the first input, so that prepare() can change the settings before that.
  std::optional<input::Inspector> inspector_;
  /// Keeping these lets the app use a span of one for the whole job.
  std::vector<io::Matrix> matrices_;
};

}  // namespace bsp::master
