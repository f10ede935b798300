#include "bsp/launch/keeper.hpp"

#include <fmt/ranges.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "bsp/config/settings.hpp"
#include "bsp/console.hpp"
#include "bsp/launch/invitation.hpp"
#include "bsp/launch/job_directory.hpp"
#include "bsp/os/addresses.hpp"
#include "bsp/os/captured_process.hpp"
#include "bsp/os/resources.hpp"
#include "bsp/os/wakeup.hpp"
#include "bsp/transport/control.hpp"
#include "bsp/wire/keeper_protocol.hpp"
#include "bsp/wire/protocol.hpp"

namespace bsp::launch {

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using wire::Kind;

const std::string master_route = "master";
/// The peer's pipes go unread once the master owes this many receipts, so that a slow terminal slows the peer.
constexpr int most_unprinted = 16;

const os::Wakeup* child_wakeup = nullptr;

int own_index(int peers) {
  for (const char* name : wire::index_variables) {
    const char* text = std::getenv(name);
    if (text == nullptr) continue;
    if (int index = 0; TextCodec<int>::parse(text, index) && index >= 0 && index < peers) return index;
    throw InputError(fmt::format("{} is {:?}, but the peers are 0 to {}", name, std::string_view(text), peers - 1));
  }
  throw InputError(fmt::format("set BSP_PEER_INDEX to this peer's index, from 0 to {}", peers - 1));
}

/// No master has answered to the ticket, which may be left from an earlier job.
struct NoMaster : std::runtime_error {
  using std::runtime_error::runtime_error;
};

wire::Arrival survey(const Ticket& ticket) {
  const std::string host = os::host_name();
  std::vector<std::string> endpoints;
  for (const std::string& address : ticket.master_addresses) {
    // Many hosts have the same private address, such as a container bridge's, and it leads to themselves.
    const std::vector<std::string> own = os::own_addresses("");
    if (host == ticket.master_host || std::ranges::find(own, address) == own.end())
      endpoints.push_back(os::tcp_endpoint(address, ticket.master_port));
  }
  if (host == ticket.master_host) endpoints.resize(1);
  const std::vector<os::Route> routes = os::probe(endpoints, 20s, true);
  std::vector<std::string> problems;
  for (std::size_t index = 0; index < routes.size(); ++index) {
    if (!routes[index].problem.empty()) {
      problems.push_back(fmt::format("{}: {}", endpoints[index], routes[index].problem));
      continue;
    }
    const os::Resources resources = os::usable_resources();
    const char* node = std::getenv("SLURMD_NODENAME");
    return {os::build_id(),
            host,
            node == nullptr ? host : node,
            os::usable_cpus(),
            resources.cores,
            resources.memory,
            ticket.interface.empty() ? routes[index].own_address : os::own_addresses(ticket.interface).front(),
            os::address_of(endpoints[index])};
  }
  throw NoMaster(
      fmt::format("{} cannot reach the master on {} ({}); see --interface", host, ticket.master_host,
                  problems.empty() ? "it has no address on a network" : fmt::to_string(fmt::join(problems, "; "))));
}

class Keeper {
 public:
  Keeper(const Ticket& ticket, const wire::Arrival& arrival)
      : ticket_(ticket),
        index_(own_index(ticket.peers)),
        network_(ticket.key),
        control_(network_, ticket.membership, index_, ticket.peers) {
    control_.socket().drop_when_unreachable();
    control_.socket().connect(os::tcp_endpoint(arrival.master_address, ticket.master_port), master_route);
    control_.send(master_route, Kind::keeper_arrival, arrival);
    child_wakeup = &wakeup_;
    std::signal(SIGCHLD, [](int) { child_wakeup->notify(); });
    std::signal(SIGPIPE, SIG_IGN);
  }
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() { std::signal(SIGCHLD, SIG_DFL); }

  /// Throws NoMaster if `gives_up` returns true, or the connection drops, before the master has answered.
  void run(const std::function<bool()>& gives_up) {
    while (true) {
      std::vector<int> descriptors{wakeup_.fd()};
      if (peer_ && unprinted_ < most_unprinted) peer_->add_descriptors(descriptors);
      control_.socket().wait(descriptors, 100ms);
      wakeup_.clear();
      while (const auto message = control_.receive()) {
        has_heard_ = true;
        if (message->kind == Kind::leave) return;
        handle(*message);
      }
      if (control_.socket().dropped_connection()) {
        if (state_.ended) return;
        if (!has_heard_)
          throw NoMaster(fmt::format("what listens on {} does not take the ticket", ticket_.master_host));
        throw std::runtime_error(fmt::format("peer {} has lost the master, and ends", index_));
      }
      if (!has_heard_ && gives_up())
        throw NoMaster(fmt::format("what listens on {} does not answer", ticket_.master_host));
      if (peer_) watch();
      if (Clock::now() >= next_report_) report();
    }
  }

 private:
  void handle(const transport::ControlMessage& message) {
    if (message.kind == Kind::failure) throw std::runtime_error(message.as<wire::Failure>().text);
    if (message.kind == Kind::keeper_output) --unprinted_;
    if (message.kind == Kind::keeper_order && !state_.ended) start(message.as<wire::Order>());
    if (message.kind != Kind::keeper_signal) return;
    if (peer_) peer_->process.signal(message.as<int>());
    if (!peer_ && message.as<int>() == SIGKILL) end({.signal = SIGKILL});
  }

  void start(const wire::Order& order) {
    try {
      const config::Settings settings{Config(order.config)};
      directory_.emplace(settings.scratch_dir, order.folder_number);
      board_.emplace(directory_->path(), ticket_.peers);
      const Invitation invitation{index_,
                                  ticket_.peers,
                                  os::tcp_endpoint(order.master_address, ticket_.master_port),
                                  directory_->path(),
                                  ticket_.membership,
                                  ticket_.key,
                                  order.own_address,
                                  settings.uses_rings};
      Program program = order.program;
      if (order.is_own_executable) program.command.front() = os::own_executable();
      os::Command command = invitation.command(settings.wrap, program, order.threads);
      for (const auto& [name, value] : order.store_environment) {
        if (value.empty()) command.unset.push_back(name);
        if (!value.empty()) command.environment[name] = value;
      }
      if (std::error_code error; std::filesystem::is_directory(order.directory, error))
        command.directory = order.directory;
      peer_.emplace(command, [this](bool to_stdout, std::string_view lines) { print(to_stdout, lines); });
    } catch (const std::exception& error) {
      control_.send(master_route, Kind::failure,
                    wire::Failure{wire::Failure::Cause::bad_input, 0, index_,
                                  fmt::format("on {}: {}", os::host_name(), error.what())});
    }
  }

  void print(bool to_stdout, std::string_view lines) {
    ++unprinted_;
    control_.send(master_route, Kind::keeper_output, std::pair(to_stdout, std::string(lines)));
  }

  void watch() {
    if (unprinted_ < most_unprinted) peer_->relay();
    state_.stopped = peer_->process.is_stopped();
    const auto exit = peer_->process.poll();
    state_.superstep = (*board_)[index_];
    if (!exit) return;
    peer_->drain();
    peer_.reset();
    end(*exit);
  }

  void end(os::Exit exit) {
    if (state_.ended) return;
    state_ = {state_.superstep, exit.status, exit.signal, false, true};
    directory_.reset();
    report();
  }

  void report() {
    next_report_ = Clock::now() + 1s;
    control_.send(master_route, Kind::keeper_check, state_);
  }

  const Ticket& ticket_;
  int index_;
  transport::Network network_;
  transport::ControlSocket control_;
  os::Wakeup wakeup_;
  std::optional<JobDirectory> directory_;
  std::optional<SuperstepBoard> board_;
  std::optional<os::CapturedProcess> peer_;
  wire::KeptPeer state_;
  int unprinted_ = 0;
  bool has_heard_ = false;
  Clock::time_point next_report_;
};

config::Seconds time_to_wait() {
  constexpr const char* variable = "BSP_TICKET_WAIT_SECONDS";
  double seconds = 600;
  if (const char* text = std::getenv(variable);
      text != nullptr && (!TextCodec<double>::parse(text, seconds) || !(seconds >= 0)))
    throw InputError(fmt::format("{}: {}", variable, is_not(text, "a number of seconds")));
  return config::Seconds(seconds);
}

/// A scheduler may start peers before the master, and the file may then be missing or be that of an earlier job.
void keep_when_the_master_comes(const TicketSource& source) {
  own_index(config::most_peers);  // A peer without an index should say so now, and not after the wait.
  const auto start = Clock::now();
  const config::Seconds patience = time_to_wait();
  const auto is_late = [&] { return Clock::now() - start >= patience; };
  for (std::string told;; std::this_thread::sleep_for(200ms)) {
    try {
      const std::optional<Ticket> ticket = source.read();
      if (!ticket) throw NoMaster("the file cannot be read: " + io::errno_text());
      const auto due = Clock::now() + 20s;
      return Keeper(*ticket, survey(*ticket)).run([&] {
        const std::optional<Ticket> now = source.read();
        return (now && now->membership.token != ticket->membership.token) || (is_late() && Clock::now() >= due);
      });
    } catch (const NoMaster& cause) {
      if (is_late())
        throw InputError(source.file(),
                         fmt::format("no master has come in {:g} s; {}", patience.count(), cause.what()));
      if (std::exchange(told, cause.what()) != cause.what())
        console::err(
            fmt::format("bsp: waiting for a master to write its ticket to {}; {}\n", source.file().string(), told));
    }
  }
}

}  // namespace

void run_keeper(const TicketSource& source) {
  os::raise_descriptor_limit();
  if (!source.file().empty()) return keep_when_the_master_comes(source);
  const Ticket ticket = source.read().value_or(Ticket{});
  Keeper(ticket, survey(ticket)).run([] { return false; });
}

}  // namespace bsp::launch
