#include "linalg/product/supply.hpp"

#include <algorithm>

#include "linalg/product/tiling.hpp"

namespace bsp::linalg::product {

Supply::Supply(const Plan& plan, EntryBytes bytes, const Rates& rates, int hosts, std::uint64_t memory)
    : plan_(plan), bytes_(bytes), rates_(rates), hosts_(hosts) {
  if (hosts == 1) return;
  const double room =
      static_cast<double>(memory) - std::min(0.75 * static_cast<double>(memory), 3.0 * Tiling::largest_tile_bytes);
  for (const auto& [a, b] : {std::pair{false, true}, {true, false}, {true, true}}) {
    Supply other = *this;
    other.shares_a_ = a && plan.grid().col > 1;
    other.shares_b_ = b && plan.grid().row > 1;
    const bool is_faster = other.seconds_to_read() + other.seconds_to_share() < seconds_to_read() + seconds_to_share();
    if (is_faster && other.bytes_of(0).held <= room) *this = other;
  }
}

Supply::Bytes Supply::bytes_of(int member) const {
  const Part part = plan_.part(member);
  Bytes total;
  const auto add = [&](io::Shape shape, std::size_t entry_bytes, int sharers, int place) {
    const auto row_bytes = static_cast<double>(shape.cols * entry_bytes);
    const double own = static_cast<double>(io::split(shape.rows, sharers, place).size()) * row_bytes;
    total.read += own;
    total.sent += own * (sharers - 1);
    if (sharers > 1) total.held += static_cast<double>(shape.rows) * row_bytes;
  };
  if (!shares_a_ && !shares_b_ && (part.rows.empty() || part.cols.empty())) return total;
  add({part.rows.size(), part.inner.size()}, bytes_.a, shares_a() ? plan_.grid().col : 1,
      shares_a() ? part.place.col : 0);
  add({part.inner.size(), part.cols.size()}, bytes_.b, shares_b() ? plan_.grid().row : 1,
      shares_b() ? part.place.row : 0);
  return total;
}

double Supply::seconds_to_read() const {
  double total = 0;
  for (int member = 0; member < plan_.peers(); ++member) total += bytes_of(member).read;
  return std::max(bytes_of(0).read / rates_.read, total / rates_.file_system);
}

/// The members of a host have one link between them.
double Supply::seconds_to_share() const { return bytes_of(0).sent * plan_.peers() / hosts_ / rates_.link; }

}  // namespace bsp::linalg::product
