// The real app, on a device that makes chosen mistakes.
#pragma once

#include <cmath>

#include <bsp/core/convert.hpp>

#include "apps/matmul/matmul.hpp"

namespace matmul {

namespace kernels = bsp::kernels;

/// Spoils its last tile in the way that `fault` names.
class FaultyDevice final : public kernels::Device, kernels::ResultSink {
 public:
  FaultyDevice(std::unique_ptr<Device> real, std::string fault) : real_(std::move(real)), fault_(std::move(fault)) {}

  [[nodiscard]] const kernels::DeviceInfo& info() const override { return real_->info(); }
  [[nodiscard]] std::string engine(const kernels::GemmOptions& options) const override {
    return real_->engine(options);
  }
  [[nodiscard]] kernels::Statistics statistics() const override { return real_->statistics(); }
  [[nodiscard]] std::size_t longest_sum(kernels::GemmShape shape, bsp::ElementType type,
                                        const kernels::GemmOptions& options) const override {
    return real_->longest_sum(shape, type, options);
  }

 private:
  void multiply_tiles(const kernels::Product& /*product*/, kernels::TileSink& /*sink*/) override {
    throw std::logic_error("matmul uses the general form");
  }

  void compute_tiles(const kernels::TiledGemm& product, ResultSink& sink) override {
    kernels::TiledGemm altered = product;
    product_ = &product;
    last_ = product.tiles.back();
    if (fault_ == "lost tile") altered.tiles.pop_back();
    if (fault_ == "repeated tile") altered.tiles.push_back(last_);
    sink_ = &sink;
    real_->multiply(altered, *this);
  }

  kernels::Destination place(const kernels::Tile& tile) override { return c_ = sink_->place(tile); }

  void done(const kernels::Tile& tile) override {
    if (tile == last_) {
      std::vector<double> values(tile.size());
      const kernels::MatrixView<double> c{values.data(), tile.rows, tile.cols};
      bsp::convert(c_.values, c);
      spoil(c);
      bsp::convert(c, c_.values);
    }
    c_ = {};
    sink_->done(tile);
  }

  void spoil(kernels::MatrixView<double> c) {
    if (fault_.starts_with("add ")) c.row(3)[5] += std::stod(fault_.substr(4));
    if (fault_ == "swapped rows") std::swap_ranges(c.row(1), c.row(2), c.row(2));
    if (fault_ == "swapped columns") {
      for (std::size_t row = 0; row < c.rows; ++row) std::swap(c.row(row)[6], c.row(row)[7]);
    }
    if (fault_ == "zeroed patch") {
      for (std::size_t row = 6; row < 12; ++row) std::fill_n(c.row(row) + 16, 16, 0.0);
    }
    if (fault_ == "lost terms") {
      real_->gemm({product_->a.part(last_.row, 0, c.rows, 16), product_->b.part(0, last_.col, 16, c.cols), c, -1, 1});
    }
    for (double& value : std::span(c.data, c.rows * c.cols)) {
      if (fault_ == "zeroed tile") value = 0;
      if (fault_ == "single precision") value = static_cast<float>(value);
      if (fault_ == "bfloat16") value = static_cast<float>(bsp::BFloat16::nearest(value));
    }
  }

  std::unique_ptr<Device> real_;
  std::string fault_;
  const kernels::TiledGemm* product_ = nullptr;
  ResultSink* sink_ = nullptr;
  kernels::Tile last_;
  kernels::Destination c_;
};

/// The last peer makes the mistake that the key `fault` names.
class FaultyMatmul final : public Matmul {
  std::future<std::unique_ptr<kernels::Device>> open_device(const bsp::Peer& peer) override {
    if (peer.index() == peer.count() - 1) fault_ = peer.config().get("fault");
    std::promise<std::unique_ptr<kernels::Device>> device;
    device.set_value(std::make_unique<FaultyDevice>(Matmul::open_device(peer).get(), fault_));
    return device.get_future();
  }

  void add_partial(const bsp::ConstMatrixRef& partial, const bsp::MatrixRef& sum) const override {
    const std::size_t rows = fault_ == "short sum" ? sum.rows - 1 : sum.rows;
    Matmul::add_partial(partial.part(0, 0, rows, sum.cols), sum);
    if (fault_ == "double sum") Matmul::add_partial(partial.part(0, 0, 1, 1), sum);
  }

  std::string fault_;
};

}  // namespace matmul
