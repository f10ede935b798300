#pragma once

#include <climits>

#include <bsp/codec.hpp>

namespace bsp::linalg {

/// An algorithm that goes in steps, between which a checkpoint can hold it. The app owns the loop:
///
///     for ([[maybe_unused]] int round : peer.rounds(solver.most_steps, solver)) {
///       if (!solver.step()) break;
///     }
///
/// An app that needs no checkpoints, or that has a loop of its own, calls solve() instead.
class Solver {
 public:
  /// No solver takes more steps.
  static constexpr int most_steps = INT_MAX;

  virtual ~Solver() = default;

  /// A collective that takes the next step. It returns false, on every member, if that was the last.
  virtual bool step() = 0;
  /// Writes all that one step leaves for the next.
  virtual void save(Writer& out) const = 0;
  /// Reads what save() has written, on a solver that was made with the same arguments.
  virtual void restore(Reader& in) = 0;

  /// A collective that takes all steps that are left.
  void solve() {
    while (step()) {
    }
  }
};

}  // namespace bsp::linalg
