#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include <bsp/bsp.hpp>
#include <bsp/kernels/device_choice.hpp>
#include <bsp/linalg/stopwatch.hpp>

#include "inputs.hpp"
#include "summary.hpp"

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

  /// Adds one partial product to `sum`, where peers share out the inner dimension.
  virtual void add_partial(const bsp::ConstMatrixRef& partial, const bsp::MatrixRef& sum) const {
    bsp::linalg::Product::add_partial(partial, sum);
  }

 private:
  /// `promoted` is the type that --dtype auto stands for.
  [[nodiscard]] Method method(bsp::ElementType promoted) const;
  /// The type of C's file, in the master. Integers are multiplied as doubles, and are converted as they are written.
  [[nodiscard]] bsp::ElementType stored_type() const;
  [[nodiscard]] bsp::linalg::Verify verify_mode() const;
  void check_backend(bsp::Job& job, const Method& method, const bsp::kernels::Selection& selection) const;
  void print_plan(bsp::Job& job);
  [[nodiscard]] Findings collect_findings(const bsp::Job& job, const Method& method,
                                          const std::vector<PeerResult>& peers) const;

  Inputs inputs_;
  std::filesystem::path output_;
  bool output_parts_ = false;
  bool only_plan_ = false;
  std::string verify_ = "fast";
  bsp::kernels::DeviceChoice devices_;
  std::string algorithm_ = "classic";
  std::string dtype_;
  std::string precision_;
  std::string kernel_;
  std::optional<int> grid_size_;
  std::optional<int> block_size_;

  bsp::linalg::Stopwatch stopwatch_;
  Seconds master_seconds_;
};

}  // namespace matmul
