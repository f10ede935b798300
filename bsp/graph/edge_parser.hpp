#pragma once

#include "edge_layout.hpp"

namespace bsp::graph {

/// One file of edges or vertices. Every peer that has a split of it works out its layout from its top.
class EdgeParser {
 public:
  /// `split` must outlive it. Every call throws InputError.
  EdgeParser(const TextSplit& split, const EdgeRules& rules, Holds holds);

  [[nodiscard]] const EdgeLayout& layout() const { return layout_; }

  /// Returns the number of lines that it took.
  std::size_t parse(EdgeSink& sink);

  /// After parse(): the first id of this split that has zeros in front, or nothing.
  [[nodiscard]] std::string_view padded_id() const { return padded_id_; }
  /// After parse(): whether the edges of this split have weights, be they read or not.
  [[nodiscard]] bool has_weights() const {
    return (layout_.weight && !layout_.has_empty_weights) || has_weight_attributes_;
  }

 private:
  using Field = io::delimited::Field;

  /// Returns true if `line` looks like a comment only because a label in front of its ids starts with # or %.
  bool is_labelled_edge(std::string_view line);
  /// The fast way, for a line of bare numbers. Returns false, having given nothing to `sink`, for any other.
  bool parse_plain_edge(std::string_view line, EdgeSink& sink) const;
  void parse_edge(std::string_view line, EdgeSink& sink);
  void parse_list(std::string_view line, EdgeSink& sink);
  void add_edge(std::string_view line, VertexId source, VertexId target, double weight, EdgeSink& sink) const;
  VertexId id_in(std::string_view line, std::size_t column);
  VertexId id_of(const Field& field);
  [[nodiscard]] double weight_of(const Field& field) const;
  [[noreturn]] void refuse_weight(const Field& field, std::string_view expected) const;

  const TextSplit* split_;
  GraphText file_;
  EdgeRules rules_;
  Holds holds_;
  EdgeLayout layout_;
  EdgeFields line_;
  std::string_view padded_id_;
  bool has_weight_attributes_ = false;
};

}  // namespace bsp::graph
