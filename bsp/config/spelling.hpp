// Suggestions for misspelt names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bsp::config {

/// The candidate that the fewest edits turn `word` into, or "" if there are none.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// Whether `word` is plausibly a slip for `candidate`.
bool is_near(std::string_view word, std::string_view candidate);

/// "; did you mean PREFIXname?" if a candidate is near, or else "".
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates, std::string_view prefix = "");

}  // namespace bsp::config
