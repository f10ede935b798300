#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include <bsp/bsp.hpp>
#include <bsp/kernels/device_choice.hpp>

#include "inputs.hpp"
#include "stopwatch.hpp"
#include "summary.hpp"
#include "tiling.hpp"

namespace matmul {

/// C = A B. Each peer multiplies its part of A by its part of B, checks each tile, and hands it to the master.
class Matmul : public bsp::App {
 public:
  void options(bsp::Options& options) override;
  void prepare(bsp::Job& job) override;
  void bsp(bsp::Peer& peer) override;
  void finish(bsp::Job& job) override;

 protected:
  virtual std::future<std::unique_ptr<bsp::kernels::Device>> open_device(const bsp::Peer& peer) {
    return devices_.start_opening(peer);
  }

 private:
  [[nodiscard]] bsp::kernels::GemmOptions gemm_options() const;

  [[nodiscard]] Algorithm algorithm() const {
    return algorithm_ == "strassen" ? Algorithm::strassen : Algorithm::classic;
  }
  void print_plan(bsp::Job& job);
  [[nodiscard]] Findings check_inherited(const bsp::Job& job, const std::vector<PeerResult>& peers) const;

  Inputs inputs_;
  std::filesystem::path output_;
  bool output_parts_ = false;
  bool only_plan_ = false;
  std::string verify_;
  bsp::kernels::DeviceChoice devices_;
  std::string algorithm_ = "classic";
  std::string precision_ = "f64";
  std::string kernel_;
  std::optional<int> grid_size_;
  std::optional<int> block_size_;

  Stopwatch stopwatch_;
  Seconds master_seconds_;
};

}  // namespace matmul
