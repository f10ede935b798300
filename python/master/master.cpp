// The master of every app that is written in Python. It needs no interpreter, so only the peers wait for one to start.
#include <iostream>
#include <sstream>

#include <bsp/kernels/device_choice.hpp>

#include "plan.hpp"

namespace python {
namespace {

using Kind = Declaration::Kind;

class Master final : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe(
        "Runs a Python script. These flags apply to each job that it starts. If it starts none, its function "
        "main(peer) runs on the peers. The words after -- go to the script's sys.argv.");
    devices_.add_to(options);
  }

  void prepare(bsp::Job& job) override {
    const std::string text = (std::ostringstream() << std::cin.rdbuf()).str();
    bsp::Reader(std::as_bytes(std::span(text))).read(plan_);
    // A checksum takes time, so the caller leaves it out unless it knows that the work is kept. It is told here.
    if (plan_.program.checksum.empty() && job.config().find("bsp.checkpoint.dir")) {
      job.add_figure("needs a checksum", 1);
      return job.end_early();
    }
    job.set_peer_program(plan_.program);
    job.share_afresh(pickled_call, plan_.call);
    // Most apps use no device, and should not get one peer for each GPU unless the user has named some.
    if (job.config().get("bsp.backend") != "auto" || job.config().find("bsp.devices")) devices_.select(job);
    for (const Declaration& input : plan_.inputs) add_input(job, input);
    for (const Declaration& output : plan_.outputs) add_output(job, output);
  }

  void bsp(bsp::Peer& /*peer*/) override { throw bsp::MisuseError("the peers of a Python app run in an interpreter"); }

 private:
  static void add_input(bsp::Job& job, const Declaration& input) {
    const bsp::Paths paths(input.paths.begin(), input.paths.end());
    if (input.kind == Kind::matrix) {
      job.add_input(bsp::MatrixInput(input.name), paths.at(0));
    } else if (input.kind == Kind::lines) {
      job.add_input(bsp::LineInput(input.name), paths);
    } else {
      with_record_types(input.key, input.value, [&]<class Key, class T>(const Key&, const T&) {
        job.add_input(bsp::Input<Key, T>(input.name), paths);
      });
    }
  }

  static void add_output(bsp::Job& job, const Declaration& output) {
    const std::filesystem::path path = output.paths.at(0);
    if (output.kind == Kind::matrix) {
      bsp::MatrixSpec spec(output.matrix.shape, output.matrix.type);
      spec.one_dimensional = output.matrix.one_dimensional;
      job.add_output(bsp::MatrixOutput(output.name), spec, path);
    } else if (output.kind == Kind::lines) {
      job.add_output(bsp::LineOutput(output.name), path);
    } else {
      with_record_types(output.key, output.value, [&]<class Key, class T>(const Key&, const T&) {
        job.add_output(bsp::Output<Key, T>(output.name), path);
      });
    }
  }

  bsp::kernels::DeviceChoice devices_;
  /// The names of the inputs and the outputs must last as long as the job.
  Plan plan_;
};

}  // namespace
}  // namespace python

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  std::string usage = "bsp-submit SCRIPT.py";  // The help names the program by its first word.
  argv[0] = usage.data();
  return bsp::run<python::Master>(argc, argv);
}
