#pragma once

#include "linalg/product/plan.hpp"
#include "linalg/rates.hpp"

namespace bsp::linalg::product {

/// How the members come by their parts of A and B. Each may read its own, or the members of a row of the grid may each
/// read a slice of their part of A and share it, while those of a column do the same with B.
class Supply {
 public:
  /// For each matrix it chooses the faster way, as far as the copies fit in `memory` beside the tiles. Members of one
  /// host share their reads through its page cache, so on one host they always read.
  Supply(const Plan& plan, EntryBytes bytes, const Rates& rates, int hosts, std::uint64_t memory);

  [[nodiscard]] bool shares_a() const { return shares_a_; }
  [[nodiscard]] bool shares_b() const { return shares_b_; }

  /// What one member reads, what it sends to others, and the copies that it holds.
  struct Bytes {
    double read = 0;
    double sent = 0;
    double held = 0;
  };

  [[nodiscard]] Bytes bytes_of(int member) const;
  /// These two are for the slowest member.
  [[nodiscard]] double seconds_to_read() const;
  [[nodiscard]] double seconds_to_share() const;

 private:
  Plan plan_;
  EntryBytes bytes_;
  Rates rates_;
  int hosts_;
  bool shares_a_ = false;
  bool shares_b_ = false;
};

}  // namespace bsp::linalg::product
