#include <algorithm>
#include <vector>

#include <bsp/io/generate.hpp>
#include <bsp/io/matrix_writer.hpp>

namespace bsp::io {
namespace {

/// The generator that the Java specification defines for java.util.Random.
class JavaRandom {
 public:
  explicit JavaRandom(std::int64_t seed) : state_((static_cast<std::uint64_t>(seed) ^ multiplier) & mask) {}

  double digit() {
    // nextInt(9) draws again when the value falls in the last, incomplete run of nine.
    constexpr std::uint64_t whole_runs = (std::uint64_t{1} << 31) / 9 * 9;
    std::uint64_t drawn = bits(31);
    while (drawn >= whole_runs) drawn = bits(31);
    return static_cast<double>(drawn % 9 + 1);
  }

  double uniform() {
    const std::uint64_t high = bits(26);
    return static_cast<double>(high << 27 | bits(27)) * 0x1p-52 - 1;
  }

 private:
  static constexpr std::uint64_t multiplier = 0x5DEECE66D;
  static constexpr std::uint64_t mask = (std::uint64_t{1} << 48) - 1;

  std::uint64_t bits(unsigned count) {
    state_ = (state_ * multiplier + 11) & mask;
    return state_ >> (48 - count);
  }

  std::uint64_t state_;
};

}  // namespace

void generate_matrix(const std::filesystem::path& path, Shape shape, Distribution distribution, std::int64_t seed,
                     const WriteOptions& options) {
  generate_matrix(path, MatrixSpec(shape, ElementType::f64), distribution, seed, options);
}

void generate_matrix(const std::filesystem::path& path, MatrixSpec spec, Distribution distribution, std::int64_t seed,
                     const WriteOptions& options) {
  if (is_integer(spec.type) && distribution == Distribution::uniform)
    throw InputError(path, "an integer type cannot hold reals from -1 to 1; give --values digits");
  const Shape shape = spec.shape;
  constexpr std::size_t batch_entries = std::size_t{1} << 17;
  MatrixWriter writer(path, spec, options);
  JavaRandom random(seed);
  std::vector<double> values;
  // A batch is several whole rows or a part of one, so the entries are drawn in row order.
  const std::size_t batch_rows = std::max<std::size_t>(1, batch_entries / std::max<std::size_t>(1, shape.cols));
  for (std::size_t row = 0; row < shape.rows && shape.cols > 0; row += batch_rows) {
    for (std::size_t col = 0; col < shape.cols; col += batch_entries) {
      const Block batch{{row, std::min(row + batch_rows, shape.rows)},
                        {col, std::min(col + batch_entries, shape.cols)}};
      values.resize(batch.size());
      for (double& value : values) value = distribution == Distribution::digits ? random.digit() : random.uniform();
      writer.write(batch, values);
    }
  }
  writer.publish();
}

}  // namespace bsp::io
