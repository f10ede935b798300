#include <cstdlib>

#include <bsp/app.hpp>
#include <bsp/error.hpp>
#include <bsp/program.hpp>

#include "bsp/console.hpp"
#include "bsp/launch/keeper.hpp"
#include "bsp/master/run_master.hpp"
#include "bsp/peer/debugging.hpp"
#include "bsp/peer/run_peer.hpp"

namespace bsp {
namespace {

class FunctionApp final : public App {
 public:
  explicit FunctionApp(std::function<void(Peer&)> body) : body_(std::move(body)) {}
  void bsp(Peer& peer) override { body_(peer); }

 private:
  std::function<void(Peer&)> body_;
};

/// Peers execute main() from its start and stay in its first call of run(). A later call would therefore give them the
/// first call's app, which is right only if both calls name the same code. A job that has succeeded is not run again
/// with the same arguments, because the program must then have changed something that the peers would not see.
int run_as_master(App& app, const void* code, const std::vector<std::string>& command_line) {
  static std::optional<const void*> first_code;
  static std::optional<std::vector<std::string>> last_success;
  if (first_code && (code == nullptr || code != *first_code || command_line == last_success)) {
    throw MisuseError(
        "bsp::run was called a second time in this program, and its peers would run the first job again; run "
        "further jobs with bsp::start");
  }
  first_code = code;
  const int status = master::run_master(app, command_line);
  if (status == 0) last_success = command_line;
  return status;
}

}  // namespace

int detail::run_app(int argc, char** argv, std::unique_ptr<App> app, const void* code) {
  peer::print_backtrace_on_crash();
  try {
    const auto invitation = launch::Invitation::take_from_environment();
    if (invitation) {
      peer::run_peer(std::move(app), *invitation, os::build_id());
    } else if (const auto ticket = launch::TicketSource::take_from_environment()) {
      launch::run_keeper(*ticket);
    } else {
      return run_as_master(*app, code, {argv, argv + argc});
    }
  } catch (const std::exception& error) {
    return console::fail(error);
  }
  std::exit(0);  // What follows the call in `main` is meant for the master.
}

int run(int argc, char** argv, std::unique_ptr<App> app) {
  return detail::run_app(argc, argv, std::move(app), nullptr);
}

int run(int argc, char** argv, std::function<void(Peer&)> body) {
  const auto* const function = body.target<void (*)(Peer&)>();
  const void* code = function == nullptr ? nullptr : reinterpret_cast<const void*>(*function);
  return detail::run_app(argc, argv, std::make_unique<FunctionApp>(std::move(body)), code);
}

void serve(std::unique_ptr<App> app) {
  const auto invitation = launch::Invitation::take_from_environment();
  if (!invitation) throw MisuseError("bsp::serve was called in a process that no master has started");
  peer::print_backtrace_on_crash();
  peer::run_peer(std::move(app), *invitation, os::library_id());
}

std::string_view version() { return BSP_VERSION; }

}  // namespace bsp
