/// \file
/// A graph inside a `.rows` file. The graph library gives its bytes their meaning.
#pragma once

#include <bsp/io/matrix.hpp>

namespace bsp::io {

/// The path `FILE:graph` opens the bytes of a stored graph as a matrix of one column.
inline constexpr std::string_view stored_graph_name = "graph";

/// Writes a `.rows` file that holds a graph, whose bytes are `pieces`, each padded to a multiple of 8.
///
/// If `table` is not empty, the file also holds it, as a matrix of `type`, and reads as that matrix wherever one is
/// wanted. The file appears whole or not at all. Throws InputError if `path` cannot be written.
void write_graph(const std::filesystem::path& path, std::span<const std::span<const std::byte>> pieces,
                 const ConstMatrixRef& table = {}, ElementType type = ElementType::f64,
                 const WriteOptions& options = {});

}  // namespace bsp::io
