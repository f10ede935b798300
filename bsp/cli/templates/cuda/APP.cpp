#include <numeric>

#include <bsp/bsp.hpp>
#include <bsp/kernels/device_choice.hpp>

#include "@APP@_kernels.hpp"

namespace {

using bsp::kernels::Backend;

constexpr bsp::Channel<bsp::Array<double>> ring{"ring"};
constexpr bsp::Value<double> total{"total"};

class App : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.describe("Passes a vector round the peers, each of which adds one to it on its device.");
    options.add("size", size_, "values in the vector");
    devices_.add_to(options);
  }

  void prepare(bsp::Job& job) override {
    if (devices_.select(job).backend == Backend::openmp) throw bsp::InputError("this app runs on cpu and cuda");
  }

  void bsp(bsp::Peer& peer) override {
    const auto device = devices_.open(peer);
    devices_.compare_devices(peer, *device);
    auto values = device->allocate<double>(size_);  // It stays on the device from one superstep to the next.
    values.write(0, std::vector<double>(size_));

    for (int hop = 0; hop < peer.count(); ++hop) {
      if (device->info().backend == Backend::cuda) {
        launch_add_one(values.data(), size_, device->stream());
      } else {
        for (double& value : std::span(values.data(), size_)) ++value;
      }
      peer.send((peer.index() + 1) % peer.count(), ring, values.read(0, size_));
      peer.sync();
      for (const auto& [from, received] : peer.messages(ring)) values.write(0, received);
    }

    const std::vector<double> result = values.read(0, size_);
    peer.report(total, std::accumulate(result.begin(), result.end(), 0.0));
  }

  void finish(bsp::Job& job) override { fmt::print("{}\n", job.reports(total).values().front()); }

 private:
  std::size_t size_ = 1000;
  bsp::kernels::DeviceChoice devices_;
};

}  // namespace

int main(int argc, char** argv) { return bsp::run<App>(argc, argv); }
