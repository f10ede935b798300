#pragma once

#include <vector>

#include "bsp/transport/carrier.hpp"

namespace bsp::collective {

/// A division of a group's members into sets. The sets are ordered by their first members, and each is in order.
class Division {
 public:
  /// Adds the next member to a set, which is a new one if `set` is size().
  void add(int set);

  [[nodiscard]] int size() const { return static_cast<int>(sets_.size()); }
  [[nodiscard]] const std::vector<int>& operator[](int set) const { return sets_[set]; }
  [[nodiscard]] int set_of(int member) const { return set_of_[member]; }
  /// Returns the set that holds `member`.
  [[nodiscard]] const std::vector<int>& around(int member) const { return sets_[set_of_[member]]; }
  [[nodiscard]] int largest() const;

 private:
  std::vector<std::vector<int>> sets_;
  std::vector<int> set_of_;
};

/// Where the members of a group run, and who works with whom as a result. Every member derives the same.
struct Layout {
  /// `members` are the peers of the group, in its order.
  Layout(std::vector<int> members, const transport::Roster& roster);

  std::vector<int> peers;
  int count;
  /// This peer's index in the group.
  int self;

  Division hosts;
  /// In a meeting, the first member of a circle is its hub, and speaks for the others.
  Division circles;
  /// A fold passes through the stages in order. Each is a run of consecutive members.
  Division stages;
};

}  // namespace bsp::collective
