#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <bsp/bsp.hpp>

namespace matmul {

inline constexpr bsp::MatrixInput input_a{"A"};
inline constexpr bsp::MatrixInput input_b{"B"};
inline constexpr bsp::MatrixOutput output_c{"C"};

struct Operand {
  std::filesystem::path path;
  bsp::io::Matrix matrix;
  bool transposed = false;
  /// It is an array of one dimension, and --like-numpy was given.
  bool is_vector = false;

  [[nodiscard]] bsp::Stored stored() const { return transposed ? bsp::Stored::transposed : bsp::Stored::as_is; }
};

/// What can be said of A and B without decoding them.
struct Outline {
  bsp::Shape a_shape;
  bsp::Shape b_shape;
  bsp::ElementType a_type = bsp::ElementType::f64;
  bsp::ElementType b_type = bsp::ElementType::f64;
  std::uint64_t decoded_bytes = 0;
};

/// Where A and B come from: the user's files, or the generator of Hama's GPU example.
class Inputs {
 public:
  void add_options(bsp::Options& options);

  /// Checks the command line, and opens the user's files if there are any. Returns the shape of C.
  bsp::Shape open(bsp::Job& job);
  /// The same, but nothing is decoded.
  Outline outline(bsp::Job& job);
  /// Writes and opens the example's matrices, if the user gave none.
  void generate(bsp::Job& job, bsp::ElementType type);

  Operand a;
  Operand b;
  bool like_numpy = false;

 private:
  /// Settles the example's shapes, unless the user gave files.
  void check_arguments(bsp::Job& job);
  std::pair<bsp::Shape, bsp::Shape> read_example_arguments(bsp::Job& job) const;

  std::optional<std::size_t> size_;
  std::vector<std::string> example_arguments_;
  std::optional<std::pair<bsp::Shape, bsp::Shape>> example_shapes_;
};

}  // namespace matmul
