#include "bsp/launch/invitation.hpp"

#include <cstdlib>

#include <bsp/error.hpp>
#include <bsp/text.hpp>

#include "bsp/os/addresses.hpp"
#include "bsp/wire/environment.hpp"

namespace bsp::launch {
namespace {

using wire::master_variable;

constexpr const char* key_variable = "BSP_JOB_KEY";

/// Calls `visit` with the name of each variable and the member that it holds.
template <class AnyInvitation, class Visit>
void for_each_variable(AnyInvitation& invitation, Visit visit) {
  visit(master_variable, invitation.master_endpoint);
  visit("BSP_PEER_INDEX", invitation.index);
  visit("BSP_PEER_COUNT", invitation.count);
  visit("BSP_JOB_DIRECTORY", invitation.job_directory);
  visit("BSP_JOB_TOKEN", invitation.membership.token);
  visit(key_variable, invitation.key);
  visit("BSP_ADDRESS", invitation.own_address);
  visit("BSP_RINGS", invitation.uses_rings);
  visit("BSP_ATTEMPT", invitation.membership.attempt);
}

}  // namespace

std::string Invitation::endpoint(const std::string& name) const {
  return own_address.empty() ? "ipc://" + (job_directory / name).string() : os::tcp_endpoint(own_address, os::any_port);
}

os::Command Invitation::command(const std::vector<std::string>& wrapper, const Program& program, int threads) const {
  os::Command command{wrapper, program.environment};
  command.words.insert(command.words.end(), program.command.begin(), program.command.end());
  for_each_variable(*this, [&]<class T>(const char* name, const T& value) {
    TextCodec<T>::format(command.environment[name], value);
  });
  // These libraries size their thread pools as they load, before any code of ours can run.
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}) {
    command.environment[name] = std::to_string(threads);
  }
  return command;
}

std::optional<Invitation> Invitation::take_from_environment() {
  if (std::getenv(master_variable) == nullptr) return std::nullopt;
  Invitation invitation;
  for_each_variable(invitation, []<class T>(const char* name, T& value) {
    const char* text = std::getenv(name);
    if (text == nullptr || !TextCodec<T>::parse(text, value)) {
      throw InputError(
          fmt::format("{} is set, which makes this a peer, but {} is missing or wrong", master_variable, name));
    }
  });
  ::unsetenv(master_variable);
  ::unsetenv(key_variable);
  return invitation;
}

}  // namespace bsp::launch
