// What the name of a column in a list of edges says of its meaning.
#pragma once

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

namespace bsp::graph {

enum class Role : std::uint8_t { unknown, source, target, weight };

/// Names are known by their first word, in any letter case, so that "Source ID" and "FromNodeId" both count.
inline Role role_named(std::string_view name) {
  std::string word;
  for (const unsigned char letter : name) {
    if (std::isalpha(letter) == 0 ||
        (std::isupper(letter) != 0 && word.size() > 1 && std::islower(name[word.size() - 1]) != 0))
      break;
    word += static_cast<char>(std::tolower(letter));
  }
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
  };
  if (is_one_of({"source", "src", "from", "origin", "sourceid", "srcid"})) return Role::source;
  if (is_one_of({"target", "tgt", "to", "dst", "dest", "destination", "targetid", "dstid"})) return Role::target;
  return is_one_of({"weight", "weights", "cost", "distance", "dist", "length"}) ? Role::weight : Role::unknown;
}

/// Returns true for the name of a first column that is more likely to number or to date the edges than to be one end.
inline bool may_number_edges(std::string_view name) {
  constexpr std::array names{"id", "idx", "index", "edge", "edge_id", "eid", "Unnamed: 0", "time", "timestamp", "date"};
  return std::ranges::any_of(names,
                             [&](const char* known) { return ::strcasecmp(std::string(name).c_str(), known) == 0; });
}

/// Returns true for a name such as "Source", and false for one such as "source_type", which may be about something
/// else.
inline bool is_bare_role(std::string_view name) {
  const auto is_lower = [](unsigned char letter) { return std::islower(letter) != 0; };
  const auto is_upper = [](unsigned char letter) { return std::isupper(letter) != 0; };
  return !name.empty() && (std::ranges::all_of(name.substr(1), is_lower) || std::ranges::all_of(name, is_upper));
}

}  // namespace bsp::graph
