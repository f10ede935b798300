#include "kernels/cpu/block_products.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include <bsp/kernels/strassen_depth.hpp>

#include "kernels/result.hpp"

namespace bsp::kernels::cpu {
namespace {

/// The sign of each quarter of a matrix in a sum: top left, top right, bottom left and bottom right.
using Signs = std::array<int, 4>;

struct Rule {
  Signs a, b, c;
};

/// Strassen's own seven products. Winograd's form has fewer additions only if its sums are kept in temporaries.
constexpr std::array strassen_rules{
    Rule{{1, 0, 0, 1}, {1, 0, 0, 1}, {1, 0, 0, 1}},  Rule{{0, 0, 1, 1}, {1, 0, 0, 0}, {0, 0, 1, -1}},
    Rule{{1, 0, 0, 0}, {0, 1, 0, -1}, {0, 1, 0, 1}}, Rule{{0, 0, 0, 1}, {-1, 0, 1, 0}, {1, 0, 1, 0}},
    Rule{{1, 1, 0, 0}, {0, 0, 0, 1}, {-1, 1, 0, 0}}, Rule{{-1, 0, 1, 0}, {1, 1, 0, 0}, {0, 0, 0, 1}},
    Rule{{0, 1, 0, -1}, {0, 0, 1, 1}, {1, 0, 0, 0}}};

/// Replaces each block by a signed sum of its quarters, which are `rows` x `cols`.
std::vector<Term> quarters(const std::vector<Term>& blocks, const Signs& signs, std::size_t rows, std::size_t cols) {
  std::vector<Term> terms;
  for (const Term& block : blocks) {
    for (std::size_t quarter = 0; quarter < signs.size(); ++quarter) {
      if (signs[quarter] == 0) continue;
      terms.push_back({block.row + quarter / 2 * rows, block.col + quarter % 2 * cols, block.sign * signs[quarter]});
    }
  }
  return terms;
}

}  // namespace

BlockProducts::BlockProducts(GemmShape whole, int levels, std::size_t row_unit, std::size_t col_unit)
    : shape(whole), products{{{Term{}}, {Term{}}, {Term{}}}} {
  const int possible = static_cast<int>(std::bit_width(std::min({whole.m, whole.k, whole.n}))) - 1;
  levels = std::min({levels, deepest_strassen, possible});
  if (levels > 0) {
    const std::size_t blocks = std::size_t{1} << levels;
    shape = {round_up(parts_of(whole.m, blocks), row_unit), parts_of(whole.k, blocks),
             round_up(parts_of(whole.n, blocks), col_unit)};
  }
  for (int below = levels - 1; below >= 0; --below) {
    const GemmShape half{shape.m << below, shape.k << below, shape.n << below};
    std::vector<BlockProduct> finer;
    for (const BlockProduct& product : products) {
      for (const Rule& rule : strassen_rules) {
        finer.push_back({quarters(product.a, rule.a, half.m, half.k), quarters(product.b, rule.b, half.k, half.n),
                         quarters(product.c, rule.c, half.m, half.n)});
      }
    }
    products = std::move(finer);
  }
  std::set<std::pair<std::size_t, std::size_t>> written;
  for (BlockProduct& product : products) {
    for (Term& block : product.c) block.is_first = written.emplace(block.row, block.col).second;
  }
}

}  // namespace bsp::kernels::cpu
