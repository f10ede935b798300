#pragma once

#include <bsp/app.hpp>

#include "bsp/launch/invitation.hpp"

namespace bsp::peer {

/// Joins the job, runs the app's steps, and tells the master how they went. Returns once the master dismisses it.
/// The master refuses the peer unless `build` is the id that it expects.
void run_peer(std::unique_ptr<App> app, const launch::Invitation& invitation, std::uint64_t build);

}  // namespace bsp::peer
