// The graph side of bsp convert and bsp info.
#pragma once

#include <bsp/config.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/records.hpp>

#include "io/loader.hpp"

namespace bsp::cli {

/// Runs the job that stores the graph in `edges`, with further flags of a graph app. Returns why it could not, if the
/// input is the cause.
std::optional<std::string> store_graph(const Config& config, const std::filesystem::path& edges,
                                       const std::filesystem::path& output, std::vector<std::string> flags);

/// Returns the first file of `input` if that is text that can be read again, which a pipe cannot.
std::optional<TextSplit> first_text(io::Loader& loader, const io::FileSet& input);

/// Returns true for a long table whose rows may be edges. A short one loads quickly as it is.
bool is_worth_storing_as_graph(const io::Matrix& table);

struct GraphFacts {
  /// It is empty if there is no graph.
  io::Facts facts;
  /// It is true if the file has no matrix beside its graph.
  bool is_alone = false;
};

/// Describes the graph in `input`. With `verifies`, it reads all of that graph.
GraphFacts graph_facts(io::Loader& loader, const io::FileSet& input, bool verifies);

}  // namespace bsp::cli
