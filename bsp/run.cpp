#include <cstdlib>

#include <bsp/app.hpp>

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

}  // namespace

int run(int argc, char** argv, std::unique_ptr<App> app) {
  peer::print_backtrace_on_crash();
  try {
    const auto invitation = launch::Invitation::take_from_environment();
    if (invitation) {
      peer::run_peer(std::move(app), *invitation);
    } else if (const auto ticket = launch::TicketSource::take_from_environment()) {
      launch::run_keeper(*ticket);
    } else {
      return master::run_master(*app, {argv, argv + argc});
    }
  } catch (const std::exception& error) {
    return console::fail(error);
  }
  std::exit(0);  // What follows the call in `main` is meant for the master.
}

int run(int argc, char** argv, std::function<void(Peer&)> body) {
  return run(argc, argv, std::make_unique<FunctionApp>(std::move(body)));
}

std::string_view version() { return BSP_VERSION; }

}  // namespace bsp
