#pragma once

#include <fmt/format.h>

#include <bsp/error.hpp>

#include "io/coverage.hpp"

namespace bsp::master {

/// The master's account of a matrix that the peers write themselves. A later attempt may write a block again, but no
/// attempt may write one twice.
class WrittenBlocks {
 public:
  WrittenBlocks(std::string name, io::Shape shape)
      : name_(std::move(name)), shape_(shape), kept_(shape), of_attempt_(shape) {}

  /// Returns what the new attempt still has to write.
  std::vector<io::Block> start_attempt() {
    of_attempt_ = io::Coverage(shape_);
    return kept_.missing();
  }

  /// Notes that a peer has written a block in this attempt. Throws MisuseError if that repeats an entry.
  void note(io::Block block, int from) {
    if (const auto problem = io::find_block_error(block, block.size(), shape_))
      throw MisuseError(name_ + ": " + *problem);
    if (const auto twice = of_attempt_.add(block))
      throw MisuseError(
          fmt::format("{}: written twice: {}, the second time by peer {}", name_, io::describe(*twice), from));
  }

  /// Notes that a block would outlast a restart.
  void keep(io::Block block) {
    kept_.cover(block);
    keeps_any_ = true;
  }

  [[nodiscard]] bool keeps_any() const { return keeps_any_; }
  [[nodiscard]] std::vector<io::Block> missing_in_this_attempt() const { return of_attempt_.missing(); }

  /// Throws MisuseError if an entry is neither kept nor written in this attempt.
  void require_complete() const {
    const std::vector<io::Block> unwritten = of_attempt_.missing();
    for (const io::Block gap : kept_.missing()) {
      for (const io::Block other : unwritten) {
        if (const io::Block both = intersection(gap, other); both.size() != 0)
          throw MisuseError(fmt::format("{}: never written: {}", name_, io::describe(both)));
      }
    }
  }

 private:
  std::string name_;
  io::Shape shape_;
  io::Coverage kept_;
  io::Coverage of_attempt_;
  bool keeps_any_ = false;
};

}  // namespace bsp::master
