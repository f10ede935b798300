#pragma once

#include <algorithm>
#include <cmath>

#include <bsp/graph/input.hpp>
#include <bsp/io/lines.hpp>
#include <bsp/io/market_header.hpp>

namespace bsp::graph {

/// One file of edges or vertices. Every peer that has a split of it works out its layout from its top.
class EdgeParser {
 public:
  enum class Holds : std::uint8_t { edges, neighbours, vertices };

  /// `split` must outlive it. Every call throws InputError.
  EdgeParser(const TextSplit& split, EdgeRules rules, Holds holds);

  /// What the user should know, such as the line that was taken as a header.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::optional<io::MarketHeader>& market() const { return market_; }

  /// Returns the number of lines that it took.
  std::size_t parse(EdgeSink& sink) const;

 private:
  void find_first_line();
  [[nodiscard]] bool is_title(std::string_view line) const;
  void question_first_edge(std::string_view line, std::string_view header);
  [[nodiscard]] std::string_view without_label(std::string_view line) const;
  [[nodiscard]] std::size_t count_fields(std::string_view line) const;
  /// Empty at the end of the line.
  std::string_view take_field(std::string_view& rest) const;
  VertexId take_id(std::string_view& rest) const;
  [[nodiscard]] double weight(std::string_view field) const;
  void parse_edge(std::string_view line, EdgeSink& sink) const;
  [[noreturn]] void refuse(std::string_view part, const std::string& cause) const;

  const TextSplit* split_;
  std::string_view text_;
  EdgeRules rules_;
  Holds holds_;
  std::optional<io::MarketHeader> market_;
  std::vector<std::string> notes_;
  std::size_t start_ = 0;
  /// Beside blanks, which always end a field.
  char separator_ = ' ';
  std::size_t fields_ = 0;
};

}  // namespace bsp::graph
