#include "bsp/peer/run_peer.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include <bsp/peer.hpp>

#include "bsp/config/command_line.hpp"
#include "bsp/os/addresses.hpp"
#include "bsp/os/resources.hpp"
#include "bsp/peer/debugging.hpp"
#include "bsp/peer/failure.hpp"
#include "bsp/peer/host_checks.hpp"
#include "bsp/peer/peer_state.hpp"

namespace bsp::peer {
namespace {

std::unique_ptr<transport::Carrier> make_carrier(transport::Network& network, const launch::Invitation& invitation) {
  if (invitation.uses_rings_alone()) return transport::make_ring_carrier();
  auto sockets = transport::make_socket_carrier(network, invitation.endpoint(std::to_string(invitation.index)));
  if (invitation.uses_rings) return transport::make_ring_carrier(std::move(sockets));
  return sockets;
}

void run_steps(std::unique_ptr<App> app, detail::PeerState& state) {
  const Assignment& assignment = state.assignment();
  check_hosts(assignment);
  Options options;
  app->options(options);
  config::store(options, assignment.spec.option_values);
  if (assignment.settings.debug_peer == assignment.index) wait_for_debugger();

  Peer peer(state);
  peer.debug("peer {} of {} is process {} on {}, with {} threads", peer.index(), peer.count(), ::getpid(), peer.host(),
             peer.threads());
  app->setup(peer);
  app->bsp(peer);
  app->cleanup(peer);
  app.reset();  // What its members do on their way out, such as flushing a file, is part of the job.
  state.finish();
  peer.debug("finished");
}

}  // namespace

void run_peer(std::unique_ptr<App> app, const launch::Invitation& invitation, std::uint64_t build) {
  // The master joins the pieces into lines, and a crash then loses none of them.
  std::setvbuf(stdout, nullptr, _IONBF, 0);

  // The master's death can bring either signal, and the control thread must live to clean up after it.
  // Unlike SIG_IGN, a handler does not pass to programs that the app runs.
  for (const int number : {SIGPIPE, SIGHUP}) std::signal(number, [](int) {});

  ::prctl(PR_SET_PDEATHSIG, SIGCONT);  // A stopped peer must wake to notice that its parent has died.
  transport::Network network(invitation.key);
  MasterLink master(network, invitation);
  transport::Mesh mesh(make_carrier(network, invitation), invitation.membership, invitation.index);
  wire::JobSpec spec = master.join(mesh.address(os::host_name()), build);
  if (std::string& collector = spec.addresses.back().endpoint; collector.starts_with("tcp:")) {
    // The master listens on all its addresses, and each host has its own way to it.
    collector = os::tcp_endpoint(os::address_of(invitation.master_endpoint), os::port_of(collector));
  }
  try {
    {
      detail::PeerState state(invitation, std::move(spec), mesh, master.status());
      run_steps(std::move(app), state);
    }
    // The peer stays until the master has everything, since its last frames may be queued or lie in its memory.
    master.await_dismissal([&] { mesh.receive({}); });
  } catch (...) {
    wire::Failure failure = current_failure(invitation.index, master.status().superstep);
    failure.details = master.status().failure_details;
    master.report(failure);
    master.await_dismissal([] {});
  }
}

}  // namespace bsp::peer
