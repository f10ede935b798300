#pragma once

#include <bsp/kernels/device.hpp>

namespace bsp::kernels {

/// The base of bsp's own devices. They implement compute_tiles(), and a Product is only one case of that.
class BuiltinDevice : public Device {
 private:
  void multiply_tiles(const Product& product, TileSink& sink) final {
    struct Adapter final : ResultSink {
      explicit Adapter(TileSink& doubles) : sink(&doubles) {}
      Destination place(const Tile& tile) override { return {sink->place(tile)}; }
      void done(const Tile& tile) override { sink->done(tile); }

      TileSink* sink;
    } adapter(sink);
    compute_tiles({.a = product.a, .b = product.b, .tiles = product.tiles, .options = product.options}, adapter);
  }

  void compute_tiles(const TiledGemm& product, ResultSink& sink) override = 0;
};

}  // namespace bsp::kernels
