#include "bsp/launch/invitation.hpp"

#include <cstdlib>

#include <bsp/error.hpp>
#include <bsp/text.hpp>

namespace bsp::launch {
namespace {

constexpr const char* master_variable = "BSP_MASTER";

/// Calls `visit` with the name of each variable and the member that it holds.
template <class AnyInvitation, class Visit>
void for_each_variable(AnyInvitation& invitation, Visit visit) {
  visit(master_variable, invitation.master_endpoint);
  visit("BSP_PEER_INDEX", invitation.index);
  visit("BSP_PEER_COUNT", invitation.count);
  visit("BSP_JOB_DIRECTORY", invitation.job_directory);
  visit("BSP_JOB_TOKEN", invitation.membership.token);
  visit("BSP_ATTEMPT", invitation.membership.attempt);
}

}  // namespace

std::map<std::string, std::string> Invitation::to_environment() const {
  std::map<std::string, std::string> environment;
  for_each_variable(*this,
                    [&]<class T>(const char* name, const T& value) { TextCodec<T>::format(environment[name], value); });
  return environment;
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
  return invitation;
}

}  // namespace bsp::launch
