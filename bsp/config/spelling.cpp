#include "bsp/config/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace bsp::config {
namespace {

/// Levenshtein's distance, blind to letter case.
std::size_t distance(std::string_view from, std::string_view to) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 0; at < to.size(); ++at) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(to[at]) ? 0 : 1);
      diagonal = std::exchange(row[at + 1], std::min({replaced, row[at] + 1, row[at + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const auto best = std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return std::pair(distance(word, candidate), candidate != word);
  });
  return best == candidates.end() ? "" : *best;
}

bool is_near(std::string_view word, std::string_view candidate) {
  return distance(word, candidate) <= std::clamp<std::size_t>(word.size() / 2, 1, 3);
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates, std::string_view prefix) {
  const std::string guess = nearest(word, candidates);
  return !guess.empty() && is_near(word, guess) ? "; did you mean " + std::string(prefix) + guess + "?" : "";
}

}  // namespace bsp::config
