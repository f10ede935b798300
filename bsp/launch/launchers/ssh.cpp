// One ssh for each peer. The remote shell sees the app's path and a fixed script, and all secrets go on stdin.
#include "bsp/launch/launchers/hosts.hpp"
#include "bsp/launch/launchers/launcher.hpp"
#include "bsp/launch/ticket.hpp"

namespace bsp::launch {

namespace {

class Ssh final : public Launcher {
 public:
  explicit Ssh(const Config& config) : command_(launcher_command(config, "ssh")) {
    const auto file = config.find("bsp.launcher.hosts");
    if (!file) throw InputError("--launcher ssh needs --hosts FILE, with a host on each line");
    hosts_ = Hosts(*file);
  }

  [[nodiscard]] std::optional<int> default_peers(bool /*per_gpu*/) const override { return hosts_.slots(); }

  std::vector<Starter> starters(const Request& request) override {
    placed_ = hosts_.place(request.peers);
    const std::string script = run_or_fetch(
        fmt::format("read -r {0}; {1}=$(cat); export {0} {1}; ", wire::ticket_variable, wire::fetch_variable));
    std::vector<Starter> all;
    for (int peer = 0; peer < request.peers; ++peer) {
      os::Command command{.words = command_, .input = request.ticket + "\n" + request.fetch_script};
      // A prompt would hang the job.
      command.words.insert(command.words.end(),
                           {"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", placed_[peer],
                            fmt::format("exec env {}=- BSP_PEER_INDEX={} sh -c {} {}", wire::ticket_file_variable, peer,
                                        os::shell_word(script), os::shell_word(request.program))});
      all.push_back({"ssh " + placed_[peer], std::move(command), peer});
      // sshd refuses logins at random once ten are under way.
      if (const int earlier = peer - 8; earlier >= 0 && placed_[earlier] == placed_[peer])
        all.back().after_peer = earlier;
    }
    return all;
  }

  void leave_out(int peer, const std::vector<wire::Arrival>& arrivals) override {
    hosts_.leave_out(placed_[peer], static_cast<int>(arrivals.size()));
  }

 private:
  std::vector<std::string> command_;
  Hosts hosts_;
  std::vector<std::string> placed_;
};

}  // namespace

std::unique_ptr<Launcher> make_ssh(const Config& config) { return std::make_unique<Ssh>(config); }

}  // namespace bsp::launch
