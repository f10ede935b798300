// Slurm's srun: a step of the allocation that the master runs in, or else an allocation of its own.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>

#include "bsp/config/settings.hpp"
#include "bsp/console.hpp"
#include "bsp/launch/launchers/launcher.hpp"
#include "bsp/launch/ticket.hpp"

namespace bsp::launch {

namespace {

/// The number in a variable, which may follow a type as in a100:4. Zero if there is none.
int number_in(const char* name) {
  const char* set = std::getenv(name);
  const std::string_view text = set == nullptr ? "" : set;
  int number = 0;
  return TextCodec<int>::parse(text.substr(text.rfind(':') + 1), number) ? number : 0;
}

/// The CPUs of each node of the allocation, from a list such as 16(x3),8.
std::vector<int> allocated_cpus() {
  const char* set = std::getenv("SLURM_JOB_CPUS_PER_NODE");
  std::istringstream list(set == nullptr ? "" : set);
  std::vector<int> cpus;
  for (std::string item; std::getline(list, item, ',');) {
    const std::size_t times = item.find('x');
    cpus.insert(cpus.end(), times == std::string::npos ? 1 : std::stoi(item.substr(times + 1)), std::stoi(item));
  }
  return cpus;
}

class Slurm final : public Launcher {
 public:
  explicit Slurm(const Config& config)
      : command_(launcher_command(config, "srun")), threads_(config::Settings(config).threads) {}

  [[nodiscard]] std::optional<int> default_peers(bool per_gpu) const override {
    const int nodes = static_cast<int>(cpus_.size());
    const int tasks = std::max(number_in("SLURM_NTASKS"), nodes);
    if (per_gpu && tasks == nodes && gpus() > 0) return gpus();
    return tasks > 1 ? std::optional(tasks) : std::nullopt;
  }

  [[nodiscard]] int gpus() const override {
    const int nodes = static_cast<int>(cpus_.size());
    for (const int count :
         {number_in("SLURM_GPUS"), number_in("SLURM_GPUS_PER_NODE") * nodes,
          number_in("SLURM_GPUS_PER_TASK") * number_in("SLURM_NTASKS"), number_in("SLURM_GPUS_ON_NODE") * nodes}) {
      if (count > 0) return count;
    }
    return 0;
  }

  [[nodiscard]] bool may_queue() const override { return cpus_.empty(); }

  std::vector<Starter> starters(const Request& request) override {
    os::Command command{command_,
                        {{wire::ticket_variable, request.ticket}, {wire::fetch_variable, request.fetch_script}}};
    const auto add = [&](std::string word) { command.words.push_back(std::move(word)); };
    add(fmt::format("--ntasks={}", request.peers));
    for (const char* word : {"--export=ALL", "--input=none", "--unbuffered", "--kill-on-bad-exit=1"}) add(word);
    if (!lost_.empty()) add(fmt::format("--exclude={}", fmt::join(lost_, ",")));
    if (cpus_.empty()) {
      if (threads_) add(fmt::format("--cpus-per-task={}", *threads_));
    } else {
      // Some releases do not pass the allocation's CPUs for each task on to a step.
      const int nodes = std::min(request.peers, static_cast<int>(cpus_.size() - lost_.size()));
      const int per_node = (request.peers + nodes - 1) / nodes;
      add(fmt::format("--nodes={}", nodes));
      add(fmt::format("--cpus-per-task={}", std::max(1, std::ranges::min(cpus_) / per_node)));
      add("--overlap");  // With the master's own step, and with one that a lost node keeps from ending.
      if (request.peers > room(lost_.size())) add("--overcommit");
      command.unset = {"SLURM_NTASKS_PER_NODE", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"};
      // A count for each task, or for the whole job, does not fit a step with other tasks or fewer nodes.
      const bool other_tasks = number_in("SLURM_GPUS_PER_TASK") > 0 && request.peers != number_in("SLURM_NTASKS");
      if (const int each = gpus() / static_cast<int>(cpus_.size()); each > 0 && (other_tasks || !lost_.empty())) {
        add(fmt::format("--gpus-per-node={}", each));
        command.unset.insert(command.unset.end(), {"SLURM_GPUS", "SLURM_GPUS_PER_TASK"});
      }
    }
    // The caller's binding describes its own step. Inherited, it would pin the peers to the caller's cores, or make
    // srun refuse cores that lie outside the new step.
    for (const char* suffix : {"", "_LIST", "_TYPE", "_VERBOSE"})
      command.unset.push_back(fmt::format("SLURM_CPU_BIND{}", suffix));
    command.words.insert(command.words.end(), {"/bin/sh", "-c", run_or_fetch(), request.program});
    return {{"srun", std::move(command)}};
  }

  void leave_out(int peer, const std::vector<wire::Arrival>& arrivals) override {
    if (lost_.contains(arrivals[peer].node) || (!cpus_.empty() && room(lost_.size() + 1) < std::ssize(arrivals)))
      return;
    lost_.insert(arrivals[peer].node);
    console::err(fmt::format("bsp: leaving out {}\n", arrivals[peer].node));
  }

 private:
  /// The CPUs that are sure to be left once that many nodes are lost.
  [[nodiscard]] int room(std::size_t lost) const {
    std::vector<int> sorted = cpus_;
    std::ranges::sort(sorted);
    int total = 0;
    for (std::size_t node = 0; node + lost < sorted.size(); ++node) total += sorted[node];
    return total;
  }

  std::vector<std::string> command_;
  std::optional<int> threads_;
  /// Empty outside an allocation.
  std::vector<int> cpus_ = allocated_cpus();
  std::set<std::string> lost_;
};

}  // namespace

std::unique_ptr<Launcher> make_slurm(const Config& config) { return std::make_unique<Slurm>(config); }

}  // namespace bsp::launch
