#include "bsp/peer/failure.hpp"

#include "bsp/collective/team.hpp"
#include "bsp/console.hpp"

namespace bsp::peer {

wire::Failure current_failure(int peer, std::int64_t superstep) {
  using Cause = wire::Failure::Cause;
  wire::Failure failure{Cause::exception, superstep, peer, console::current_exception_text()};
  try {
    throw;
  } catch (const InputError&) {
    failure.cause = Cause::bad_input;
  } catch (const transport::LinkError&) {
    failure.cause = Cause::lost_link;
  } catch (const collective::Disagreement& disagreement) {
    failure.cause = Cause::disagreement;
    failure.peer = disagreement.peer;
  } catch (...) {  // NOLINT(bugprone-empty-catch): any other is the app's own
  }
  return failure;
}

}  // namespace bsp::peer
