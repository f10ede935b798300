#include <fmt/format.h>

#include <bsp/io/error.hpp>
#include <bsp/io/generate.hpp>

#include "io/ordered_encoding.hpp"

namespace bsp::io {

namespace {

/// The output function of SplitMix64, which turns a counter into random bits.
std::uint64_t mixed(std::uint64_t counter) {
  std::uint64_t bits = counter * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// A permutation of the ids, so that their order says nothing about their degrees.
std::uint64_t shuffled(std::uint64_t id, int scale, std::uint64_t key) {
  for (int pass = 0; pass < 3; ++pass) {
    id = (id * (mixed(key + pass) | 1) + key) & ((std::uint64_t{1} << scale) - 1);
    id ^= id >> (scale + 1) / 2;
  }
  return id;
}

/// Descends into a quarter of the matrix for each bit, with the Graph500's chances: 0.57, 0.19, 0.19 and 0.05.
std::pair<std::uint64_t, std::uint64_t> draw_edge(std::uint64_t counter, int scale) {
  constexpr double whole = 1 << 16;
  std::uint64_t source = 0;
  std::uint64_t target = 0;
  std::uint64_t bits = 0;
  for (int level = 0; level < scale; ++level, bits >>= 16) {
    if (level % 4 == 0) bits = mixed(counter++);
    const auto is_past = [&](double chance) {
      return static_cast<std::uint64_t>((bits & 0xffff) >= static_cast<std::uint64_t>(chance * whole));
    };
    source = source << 1 | is_past(0.76);
    target = target << 1 | (is_past(0.57) ^ is_past(0.76) ^ is_past(0.95));
  }
  return {source, target};
}

}  // namespace

void generate_graph(const std::filesystem::path& path, int scale, std::size_t edge_factor, std::int64_t seed,
                    int threads) {
  if (scale < 1 || scale > 32 || edge_factor < 1 || edge_factor > 1024)
    throw InputError("a graph has a scale of 1 to 32, and an edge factor of 1 to 1024");
  const std::size_t edges = edge_factor << scale;
  const std::uint64_t key = mixed(static_cast<std::uint64_t>(seed) + 1);
  AtomicFile output(path);
  output.file().require_room(edges * 2 * (1 + static_cast<std::size_t>(scale) * 3 / 10));
  Appender out(output);
  encode_in_order(out, {edges, 1}, threads, [&](Range some, std::vector<std::byte>& text) {
    for (std::size_t edge = some.begin; edge < some.end; ++edge) {
      const auto [source, target] = draw_edge(key + 8 * edge, scale);
      for (const auto& [id, after] : {std::pair(source, ' '), std::pair(target, '\n')}) {
        const fmt::format_int digits(shuffled(id, scale, key));
        const auto bytes = bytes_of({digits.data(), digits.size()});
        text.insert(text.end(), bytes.begin(), bytes.end());
        text.push_back(static_cast<std::byte>(after));
      }
    }
  });
  out.flush();
  output.publish();
}

}  // namespace bsp::io
