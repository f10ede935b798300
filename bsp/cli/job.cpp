// bsp job list, status, logs and kill.
#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <thread>

#include "bsp/cli/command.hpp"
#include "bsp/console.hpp"
#include "bsp/os/process.hpp"
#include "bsp/os/resources.hpp"
#include "bsp/registry/job_record.hpp"
#include "io/text/number.hpp"

namespace bsp::cli {

namespace {

using registry::JobStatus;

std::string start_of(const JobStatus& job) {
  const auto time = static_cast<std::time_t>(job.started);
  std::tm local{};
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", *::localtime_r(&time, &local));
}

class JobCommand : public Command {
 public:
  void options(Options& options) override {
    options.add("id", id_, "as bsp job list shows it").value_name("ID").positional().required();
    options.add("json", json_, "print JSON");
  }

 protected:
  int id_ = 0;
  bool json_ = false;
};

class List final : public Command {
 public:
  void options(Options& options) override { options.add("json", json_, "print JSON"); }

  void run(const Config& config) override {
    std::vector<std::string> lines;
    if (!json_)
      lines.push_back(
          fmt::format("{:<6}{:<11}{:<21}{:>9}  {:<7}{}", "ID", "STATE", "STARTED", "SECONDS", "PEERS", "NAME"));
    for (const JobStatus& job : registry::list_jobs(config)) {
      lines.push_back(json_ ? job.to_json()
                            : fmt::format("{:<6}{:<11}{:<21}{:>9.1f}  {:<7}{}", job.id, job.state, start_of(job),
                                          job.seconds, job.peers.size(), io::printable(job.name)));
    }
    console::out(json_ ? fmt::format("[{}]\n", fmt::join(lines, ",\n")) : fmt::format("{}\n", fmt::join(lines, "\n")));
  }

 private:
  bool json_ = false;
};

class Status final : public JobCommand {
  void run(const Config& config) override {
    JobStatus job = registry::find_job(config, id_);
    if (json_) return console::out(job.to_json() + "\n");
    for (std::string& word : job.command) word = io::printable(os::shell_word(word));
    std::string text = fmt::format("Job {} ({}): {}, attempt {}\nStarted {} on {} as process {}, {:.1f} s in all\n{}\n",
                                   job.id, io::printable(job.name), job.state, job.attempt, start_of(job), job.host,
                                   job.pid, job.seconds, fmt::join(job.command, " "));
    if (!job.failure.empty()) text += job.failure + "\n";
    const auto add_row = [&](auto peer, auto host, auto state, auto superstep, auto round, auto progress,
                             auto waits_for) {
      text += fmt::format("\n{:<6}{:<16} {:<11}{:<11}{:<8}{:<10}{}", peer, host, state, superstep, round, progress,
                          waits_for);
    };
    add_row("PEER", "HOST", "STATE", "SUPERSTEP", "ROUND", "PROGRESS", "WAITS FOR");
    for (const registry::PeerStatus& peer : job.peers) {
      add_row(&peer - job.peers.data(), peer.host, peer.state, peer.superstep,
              peer.round ? fmt::to_string(*peer.round) : "-",
              peer.progress ? fmt::format("{:.0f}%", 100 * *peer.progress) : "-",
              peer.waits_for.empty() ? "-" : fmt::to_string(fmt::join(peer.waits_for, ", ")));
    }
    console::out(text + "\n");
  }
};

class Logs final : public JobCommand {
  void run(const Config& config) override {
    const std::string log = registry::read_log(config, id_);
    if (!json_) return console::out(log);
    console::out(
        nlohmann::json{{"id", id_}, {"log", log}}.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) +
        "\n");
  }
};

class Kill final : public JobCommand {
  void run(const Config& config) override {
    JobStatus job = registry::find_job(config, id_);
    if (!job.is_live()) throw InputError(fmt::format("job {} is not running: it {}", id_, job.state));
    if (job.host != os::host_name())
      throw InputError(fmt::format("job {} has its master on {}; run this command there", id_, job.host));
    // The lock shows that the process is still the master, and not a later one with its number.
    for (int waited = 0; job.is_live(); ++waited) {
      if (waited == 0) ::kill(job.pid, SIGTERM);
      ::kill(job.pid, waited < 500 ? SIGCONT : SIGKILL);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      job = registry::find_job(config, id_);
    }
    console::out(json_ ? job.to_json() + "\n" : fmt::format("Job {} has ended\n", id_));
  }
};

}  // namespace

std::unique_ptr<Command> make_job_list() { return std::make_unique<List>(); }
std::unique_ptr<Command> make_job_status() { return std::make_unique<Status>(); }
std::unique_ptr<Command> make_job_logs() { return std::make_unique<Logs>(); }
std::unique_ptr<Command> make_job_kill() { return std::make_unique<Kill>(); }

}  // namespace bsp::cli
