#pragma once

#include <bsp/bsp.hpp>
#include <bsp/kernels/device_choice.hpp>
#include <bsp/linalg/context.hpp>
#include <bsp/linalg/solver.hpp>
#include <bsp/linalg/stopwatch.hpp>

namespace apps {

/// What the apps over bsp::linalg have in common: their flags, their plan, their device and their summary.
class LinalgApp : public bsp::App {
 public:
  /// Opens the device, and calls compute().
  void bsp(bsp::Peer& peer) override;

 protected:
  using Estimator = std::function<bsp::linalg::Estimate(const bsp::linalg::Resources&)>;

  virtual void compute(bsp::Peer& peer, bsp::linalg::Context& context) = 0;

  /// Declares --dtype and --plan. `usual_dtype` is the default of the first.
  void add_common_options(bsp::Options& options, std::string usual_dtype = "auto");
  void add_verify_option(bsp::Options& options);
  /// An app that does not call this computes on the host, and its context has no device.
  void add_device_options(bsp::Options& options);

  /// Declares an input, and returns its shape and type. With --plan it decodes nothing, and matrix() stays empty.
  bsp::MatrixSpec add_input(bsp::Job& job, const bsp::MatrixInput& input, const std::filesystem::path& path);
  /// Adds an input that the app has declared for itself to the summary.
  void list_file(std::string_view name, bsp::MatrixSpec spec, const std::filesystem::path& path);
  /// Returns an input that add_input() has declared, in the master.
  [[nodiscard]] const bsp::io::Matrix& matrix(const bsp::MatrixInput& input) const;

  /// Makes one peer with all threads the default if `input` has many columns. Each peer would otherwise hold a square
  /// matrix of that width, and all but one would wait through the small dense steps.
  static void prefer_one_peer_if_wide(bsp::Job& job, bsp::Shape input);

  /// Chooses the devices, and lets `estimate` refuse shapes that have no answer. With --plan it prints the plan for an
  /// input of `input_bytes`, ends the job and returns false.
  bool plan(bsp::Job& job, const Estimator& estimate, std::uint64_t input_bytes);
  /// Warns if an algorithm that cannot adapt to the budget would exceed it. `what` names the data that is to blame.
  static void warn_beyond_budget(const bsp::Job& job, const Estimator& estimate, std::string_view what);
  static std::uint64_t bytes_of(bsp::MatrixSpec matrix) {
    return matrix.shape.rows * matrix.shape.cols * size_of(matrix.type);
  }

  /// Returns the type that --dtype names, for a result that is computed from these two.
  [[nodiscard]] bsp::ElementType result_type(bsp::ElementType first, bsp::ElementType second) const;
  [[nodiscard]] bsp::ElementType result_type(bsp::ElementType input) const { return result_type(input, input); }
  [[nodiscard]] const std::string& dtype() const { return dtype_; }
  [[nodiscard]] bool verifies() const { return verify_ != "off"; }

  /// Returns true if an output may have the path of an input.
  [[nodiscard]] virtual bool may_replace_inputs() const { return false; }
  /// Declares an output, and returns its path.
  std::filesystem::path add_output(bsp::Job& job, const bsp::MatrixOutput& output, bsp::MatrixSpec spec,
                                   const std::filesystem::path& path);

  /// Takes all steps of `solver` in the job's loop, so that checkpoints hold it.
  static void solve(bsp::Peer& peer, bsp::linalg::Solver& solver);

  /// Publishes the outputs. Unless the job is quiet it then lists the files, `details`, `checked` if the result was
  /// checked, and the time.
  void publish(bsp::Job& job, const std::string& details, const std::string& checked);

  /// Returns a series of `values` whose x counts from `first`.
  static bsp::Chart::Series numbered(std::string name, const std::vector<double>& values, double first = 1);

  bsp::kernels::DeviceChoice& devices() { return devices_; }
  /// Makes this job compute on the host after all. Call it in the master and in the peers.
  void use_no_device() { uses_device_ = false; }

 private:
  std::string dtype_;
  std::string verify_ = "fast";
  bool only_plan_ = false;
  bool uses_device_ = false;
  bsp::kernels::DeviceChoice devices_;
  std::map<std::string, bsp::io::Matrix, std::less<>> inputs_;
  /// A line for each input and output.
  std::string files_;
  /// Those of the inputs.
  bsp::Paths paths_;
  bsp::linalg::Stopwatch stopwatch_;
};

}  // namespace apps
