#include <fmt/format.h>

#include <random>

#include <bsp/linalg/matmul.hpp>

#include "linalg/product/share.hpp"

namespace bsp::linalg {

ProductReport matmul(Context& context, const io::Matrix& a, const io::Matrix& b, BlockSink& c,
                     const ProductMethod& method) {
  const std::uint64_t seed = context.group.broadcast(0, std::uint64_t{std::random_device{}()});
  ProductReport report = Product(context, a, b, method, seed).multiply(c);
  if (!report.findings.first_error().empty()) throw WrongResult("C is wrong: " + report.findings.first_error());
  return report;
}

Product::Product(Context& context, const io::Matrix& a, const io::Matrix& b, const ProductMethod& method,
                 std::uint64_t seed) {
  if (a.shape().cols != b.shape().rows) {
    throw InputError(fmt::format("cannot multiply {} by {}: {} columns do not match {} rows", a.name().string(),
                                 b.name().string(), a.shape().cols, b.shape().rows));
  }
  share_ = std::make_unique<product::Share>(context, a, b, method, seed);
  share_->check_inputs();
}

Product::~Product() = default;

ProductReport Product::multiply(BlockSink& c, const Adder& add) { return share_->multiply(c, add); }

void Product::add_partial(const ConstMatrixRef& partial, const MatrixRef& sum) {
  const auto add = [&]<class T>(T) {
    const std::span terms(static_cast<const T*>(partial.data), partial.rows * partial.cols);
    std::transform(terms.begin(), terms.end(), static_cast<T*>(sum.data), static_cast<T*>(sum.data), std::plus{});
  };
  sum.type == ElementType::f64 ? add(double{}) : add(float{});
}

}  // namespace bsp::linalg
