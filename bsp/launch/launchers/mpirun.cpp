// Open MPI's mpirun, as a starter only.
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "bsp/launch/launchers/hosts.hpp"
#include "bsp/launch/launchers/launcher.hpp"
#include "bsp/launch/ticket.hpp"

namespace bsp::launch {

namespace {

/// Returns the variables that an outer mpirun has given this process, as when a peer starts a job of its own. A second
/// mpirun that saw them would refuse to run, or would take itself for part of the outer job.
std::vector<std::string> variables_of_outer_mpirun() {
  if (std::getenv("OMPI_UNIVERSE_SIZE") == nullptr) return {};
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    const auto starts_with_any = [&](std::initializer_list<std::string_view> prefixes) {
      return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
    };
    // These are the user's own settings for starting processes.
    if (starts_with_any({"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_MCA_plm_rsh_", "OMPI_MCA_oob_"})) continue;
    if (starts_with_any({"OMPI_", "PMIX_", "ORTE_", "PRTE_LAUNCHED"})) names.push_back(name);
  }
  return names;
}

class Mpirun final : public Launcher {
 public:
  explicit Mpirun(const Config& config) : command_(launcher_command(config, "mpirun")) {
    if (const auto file = config.find("bsp.launcher.hosts")) hosts_ = Hosts(*file);
  }

  [[nodiscard]] std::optional<int> default_peers(bool /*per_gpu*/) const override {
    return hosts_.empty() ? std::nullopt : std::optional(hosts_.slots());
  }

  std::vector<Starter> starters(const Request& request) override {
    os::Command command{command_,
                        {{wire::ticket_variable, request.ticket}, {wire::fetch_variable, request.fetch_script}}};
    command.unset = variables_of_outer_mpirun();
    // It would bind each of one or two processes to a single core. -x with no value keeps the ticket off the command
    // line.
    command.words.insert(command.words.end(),
                         {"-np", std::to_string(request.peers), "--bind-to", "none", "--oversubscribe", "-x",
                          wire::ticket_variable, "-x", wire::fetch_variable});
    placed_.clear();
    if (!hosts_.empty()) {
      placed_ = hosts_.place(request.peers);
      // mpirun would take the last part of the address for a number of slots.
      for (const std::string& host : placed_) {
        if (host.find(':') != std::string::npos)
          throw InputError(fmt::format("mpirun takes no IPv6 address for a host, so give {} by its name", host));
      }
      command.words.insert(command.words.end(),
                           {"--map-by", "slot", "--host", fmt::to_string(fmt::join(placed_, ","))});
    }
    command.words.insert(command.words.end(), {"/bin/sh", "-c", run_or_fetch(), request.program});
    return {{"mpirun", std::move(command)}};
  }

  void leave_out(int peer, const std::vector<wire::Arrival>& arrivals) override {
    // With no file, mpirun chose the hosts, and the keepers have said what they are.
    if (hosts_.empty()) {
      for (const wire::Arrival& arrival : arrivals) {
        if (&arrival == &*std::ranges::find(arrivals, arrival.node, &wire::Arrival::node)) {
          hosts_.add(arrival.node, std::max<int>(arrival.cores, static_cast<int>(std::ranges::count(
                                                                    arrivals, arrival.node, &wire::Arrival::node))));
        }
      }
    }
    hosts_.leave_out(placed_.empty() ? arrivals[peer].node : placed_[peer], static_cast<int>(arrivals.size()));
  }

 private:
  std::vector<std::string> command_;
  Hosts hosts_;
  std::vector<std::string> placed_;
};

}  // namespace

std::unique_ptr<Launcher> make_mpirun(const Config& config) { return std::make_unique<Mpirun>(config); }

}  // namespace bsp::launch
