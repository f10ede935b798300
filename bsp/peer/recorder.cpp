#include "bsp/peer/recorder.hpp"

#include <algorithm>

namespace bsp::peer {

namespace {

double seconds(Recorder::Clock::duration time) { return std::chrono::duration<double>(time).count(); }

void add(wire::Step& total, const wire::Step& later) {
  total.computing += later.computing;
  total.communicating += later.communicating;
  total.waiting += later.waiting;
  total.bytes_sent += later.bytes_sent;
  total.bytes_received += later.bytes_received;
  total.meetings += later.meetings;
}

}  // namespace

// The master holds the steps of all peers, so a large job keeps fewer of each.
Recorder::Recorder(int peers) : most_steps_(2 * static_cast<std::size_t>(std::clamp(32768 / peers, 8, 2048))) {}

void Recorder::restart_at(std::int64_t superstep) {
  profile = {superstep};
  supersteps_ = 0;
}

void Recorder::end_superstep(const Totals& totals) {
  const auto now = Clock::now();
  const Clock::duration inside = totals.inside - before_.inside;
  const Clock::duration waiting = totals.waiting - before_.waiting;
  const wire::Step step{seconds(step_started_ - started_),
                        seconds(now - step_started_ - inside),
                        seconds(inside - waiting),
                        seconds(waiting),
                        totals.bytes_sent - before_.bytes_sent,
                        totals.bytes_received - before_.bytes_received,
                        totals.meetings - before_.meetings};
  step_started_ = now;
  before_ = totals;
  std::vector<wire::Step>& steps = profile.steps;
  if (supersteps_++ % profile.stride != 0) return add(steps.back(), step);
  if (steps.size() == most_steps_) {
    for (std::size_t pair = 0; pair < most_steps_ / 2; ++pair) add(steps[pair] = steps[2 * pair], steps[2 * pair + 1]);
    steps.resize(most_steps_ / 2);
    profile.stride *= 2;
  }
  steps.push_back(step);
}

}  // namespace bsp::peer
