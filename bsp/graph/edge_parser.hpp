#pragma once

#include "edge_layout.hpp"

namespace bsp::graph {

/// One file of edges or vertices. Every peer that has a split of it works out its layout from its top.
class EdgeParser {
 public:
  /// `split` must outlive it. Every call throws InputError.
  EdgeParser(const TextSplit& split, const EdgeRules& rules, Holds holds, const Reading& reading = {});

  [[nodiscard]] const EdgeLayout& layout() const { return layout_; }

  /// Returns the number of lines that it took, or for METIS the number of neighbours.
  std::size_t parse(EdgeSink& sink);

  /// After parse(): what the user should know of the first id in this split that may not be what it seems, or nothing.
  [[nodiscard]] const std::string& warning() const { return warning_; }
  /// After parse(): whether the edges of this split have weights, be they read or not.
  [[nodiscard]] bool has_weights() const {
    return (layout_.weight && !layout_.has_empty_weights) || has_weight_attributes_;
  }

 private:
  using Field = io::delimited::Field;

  /// Returns true if `line` looks like a comment only because a label in front of its ids starts with # or %.
  bool is_labelled_edge(std::string_view line);
  /// Returns true if `line` looks like a comment only because its first name starts with # or %.
  [[nodiscard]] bool is_about_hashtag(std::string_view line) const;
  /// Returns false for the lines of a DIMACS file that are not edges.
  [[nodiscard]] bool is_dimacs_edge(std::string_view line) const;
  std::size_t parse_metis(EdgeSink& sink);
  void parse_value(std::string_view line, EdgeSink& sink);
  void read_fields(std::string_view line);
  /// Returns false for a line that holds nothing.
  bool parse_line(std::string_view line, EdgeSink& sink);
  void parse_edge(std::string_view line, EdgeSink& sink);
  void parse_list(std::string_view line, EdgeSink& sink);
  void add_edge(std::string_view line, VertexId source, VertexId target, double weight, EdgeSink& sink) const;
  VertexId id_in(std::string_view line, std::size_t column);
  VertexId id_of(const Field& field, std::string_view side = {});
  VertexId id_of_name(const Field& field, std::string_view side);
  [[noreturn]] void refuse_id(std::string_view text) const;
  [[nodiscard]] double weight_of(const Field& field) const;
  [[noreturn]] void refuse_weight(const Field& field, std::string_view expected) const;

  const TextSplit* split_;
  GraphText file_;
  EdgeRules rules_;
  Holds holds_;
  Reading reading_;
  EdgeLayout layout_;
  EdgeFields line_;
  /// Room for a name that cannot be used as it stands in the file.
  std::string name_;
  std::string warning_;
  bool has_weight_attributes_ = false;
};

}  // namespace bsp::graph
