/// \file
/// The product of two matrices. docs/matmul.md describes how it is shared out and checked.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <bsp/config.hpp>
#include <bsp/io/matrix.hpp>
#include <bsp/linalg/context.hpp>
#include <bsp/linalg/findings.hpp>
#include <bsp/linalg/sink.hpp>

namespace bsp::linalg {
namespace product {
class Share;
}

/// Strassen's algorithm is faster on large matrices, but its error is bounded only in norm.
enum class Algorithm : std::uint8_t { classic, strassen };

/// How a product is computed and stored.
struct ProductMethod {
  /// How the device multiplies. The depth of Strassen's recursion is chosen for you.
  kernels::GemmOptions options{};
  /// Which algorithm the CPU uses.
  Algorithm algorithm = Algorithm::classic;
  /// The element type in which C will be stored: f64 or f32.
  ElementType output_type = ElementType::f64;

  /// Returns the type in which terms are summed.
  [[nodiscard]] ElementType arithmetic() const { return options.arithmetic(ElementType::f64); }
  /// Returns the type of the blocks that the sink gets. Doubles are rounded to floats only as they are written.
  [[nodiscard]] ElementType tile_type() const {
    return arithmetic() == ElementType::f64 ? ElementType::f64 : output_type;
  }
};

/// Where one member's time went.
struct ProductSeconds {
  /// Waiting for the device to open, as far as reading the inputs did not hide it.
  double start = 0;
  /// Reading the inputs and their checksums.
  double read = 0;
  /// Multiplying.
  double compute = 0;
  /// Checking.
  double verify = 0;
  /// Handing blocks to the sink, as far as the computation did not hide it.
  double write = 0;
};

/// What one member has done.
struct ProductReport {
  /// The number of tiles that it has computed.
  std::size_t tiles = 0;
  /// The most levels of Strassen's recursion in any of them.
  int strassen_depth = 0;
  /// What multiplied, as Device::engine() names it.
  std::string engine;
  /// See Device::longest_sum().
  std::size_t longest_sum = 0;
  /// Names an integer in the inputs that the arithmetic had to round, if there is one.
  std::string rounded_integer;
  /// If both inputs hold integers, no sum of their products was larger than this.
  double largest_integer_sum = 0;
  /// Where its time went.
  ProductSeconds seconds;
  /// What its checks found.
  Findings findings;
  /// The blocks of C that the sink did not want, and that the member therefore neither made nor checked.
  std::vector<Block> inherited;

  /// Lists the members for bsp's codecs.
  auto fields() {
    return std::tie(tiles, strassen_depth, engine, longest_sum, rounded_integer, largest_integer_sum, seconds, findings,
                    inherited);
  }
};

/// A collective that computes C = A B. Throws InputError if the shapes do not agree, and WrongResult if a check fails.
///
/// A block reaches the sink before it is checked. If the sink passes over blocks, check_inherited() can check those.
ProductReport matmul(Context& context, const io::Matrix& a, const io::Matrix& b, BlockSink& c,
                     const ProductMethod& method = {});

/// What matmul() does, in two steps, so that a GPU can start during the first. It reports a failed check and does not
/// throw for it.
class Product {
 public:
  /// Adds one partial product to a sum of the same shape and type.
  using Adder = std::function<void(const ConstMatrixRef& partial, const MatrixRef& sum)>;

  /// A collective that verifies the inputs' checksums and prepares the checks. The context need not have its device
  /// yet. All members must give the same `seed`, from which the checks draw their random numbers.
  Product(Context& context, const io::Matrix& a, const io::Matrix& b, const ProductMethod& method, std::uint64_t seed);
  ~Product();

  /// A collective that computes this member's blocks. `add` serves where members share the inner dimension.
  ProductReport multiply(BlockSink& c, const Adder& add = add_partial);

  /// The usual Adder.
  static void add_partial(const ConstMatrixRef& partial, const MatrixRef& sum);

 private:
  std::unique_ptr<product::Share> share_;
};

/// Checks the blocks of the finished `c` that `reports` list as inherited. The peers that checked those blocks died
/// with their findings. Call it from App::finish().
Findings check_inherited(const io::Matrix& a, const io::Matrix& b, const io::Matrix& c, const ProductMethod& method,
                         const std::vector<ProductReport>& reports, Verify verify, int threads);

/// A product that is yet to be computed, for forecast().
struct ProductOutline {
  /// The shape and the type of A.
  io::MatrixSpec a;
  /// The shape and the type of B.
  io::MatrixSpec b;
  /// How it would be computed.
  ProductMethod method{};
  /// How it would be checked.
  Verify verify = Verify::fast;
  /// What the inputs take on each host, if they must be decoded.
  std::uint64_t decoded_bytes = 0;
  /// It is true if each member would write its own part of C.
  bool output_in_parts = false;
  /// The number of hosts over which the members would be spread.
  int hosts = 1;
  /// It is true if the members would write their tiles into the one file of C, and not send them to the master.
  bool members_write = false;
  /// It is true if they would then have to read that file back for its checksums, as with `.rows`.
  bool output_has_checksums = false;
};

/// Returns a table of what each member would do, and a predicted time. The rates come from the keys under
/// `matmul.rate`. `resources` has a peer's whole budget, half of which would be the context's.
std::string forecast(const ProductOutline& outline, const Resources& resources, const Config& config);

}  // namespace bsp::linalg
