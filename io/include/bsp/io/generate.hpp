#pragma once

#include <cstdint>
#include <filesystem>

#include <bsp/io/matrix.hpp>

namespace bsp::io {

/// How entries are drawn, row by row, from the sequence of java.util.Random.
enum class Distribution : std::uint8_t {
  digits,   ///< nextInt(9) + 1, as in Hama's matrix example.
  uniform,  ///< 2 * nextDouble() - 1.
};

/// Writes a random matrix of doubles in the format that the extension names, and blocks until it is on disk. A seed
/// gives the same matrix on every machine. Throws InputError if `path` cannot be written.
void generate_matrix(const std::filesystem::path& path, Shape shape, Distribution distribution, std::int64_t seed,
                     const WriteOptions& options = {});

/// The same in a file that stores `spec.type`. The entries are those of the f64 matrix, rounded to that type.
/// Throws InputError for `uniform` entries and an integer type.
void generate_matrix(const std::filesystem::path& path, MatrixSpec spec, Distribution distribution, std::int64_t seed,
                     const WriteOptions& options = {});

/// Writes the edge list of a Kronecker graph as the Graph500 defines it: up to 2^scale vertices, and `edge_factor`
/// times as many edges, some of them repeats or loops. Throws InputError.
void generate_graph(const std::filesystem::path& path, int scale, std::size_t edge_factor, std::int64_t seed,
                    int threads = 1);

}  // namespace bsp::io
