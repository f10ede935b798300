#include <bsp/kernels/device_choice.hpp>

#include "kernels/builtin_device.hpp"
#include "kernels/module.hpp"
#include "tests/support/jobs.hpp"

namespace bsp::kernels {
namespace {

using namespace support;

Survey cards(int count) {
  Survey found{.hardware_present = true};
  for (int id = 0; id < count; ++id) found.devices.push_back({Backend::cuda, id, "a card"});
  return found;
}

std::vector<int> ids(const std::vector<DeviceInfo>& devices) {
  std::vector<int> numbers(devices.size());
  std::ranges::transform(devices, numbers.begin(), &DeviceInfo::id);
  return numbers;
}

TEST(Select, PeersTakeTheVisibleCardsInTurn) {
  EXPECT_EQ(choose(Backend::cuda, cards(1), "").device_for(3).id, 0);
  const Selection three = choose(Backend::cuda, cards(3), "");
  EXPECT_EQ(three.device_for(4).id, 1);
  EXPECT_EQ(three.sharers(0, 4), 2);
  EXPECT_EQ(three.sharers(1, 4), 1);
  EXPECT_THAT(ids(three.unused(2)), ElementsAre(2));
  EXPECT_THAT(three.unused(3), IsEmpty());
}

TEST(Select, DeviceChoosesAmongThem) {
  const Selection chosen = choose(Backend::cuda, cards(4), "2, 0,2");
  EXPECT_THAT(ids(chosen.devices), ElementsAre(2, 0, 2));
  EXPECT_EQ(chosen.sharers(0, 3), 2);
  EXPECT_THAT(ids(chosen.unused(8)), ElementsAre(1, 3));
  for (const char* wrong : {"4", "-1", "0,", "host", "one"}) {
    EXPECT_THAT([&] { choose(Backend::cuda, cards(4), wrong); }, refuses<std::invalid_argument>("has no device"))
        << wrong;
  }
}

/// Stands for whatever device a peer has opened.
class NamedDevice final : public BuiltinDevice {
 public:
  explicit NamedDevice(DeviceInfo info) : info_(std::move(info)) {}
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string engine(const GemmOptions& /*options*/) const override { return ""; }
  [[nodiscard]] Statistics statistics() const override { return {}; }
  void set_sharers(int count) override { sharers = count; }

  int sharers = 0;

 private:
  void compute_tiles(const TiledGemm& /*product*/, ResultSink& /*sink*/) override {}

  DeviceInfo info_;
};

TEST(Select, PeersCountTheirSharersByUuidAndNameThoseWithoutACard) {
  // Every peer calls its card number 0, as under Slurm's --gpus-per-task=1.
  const auto result = testing::run({.peers = 4}, [](Peer& peer) {
    const char* uuid = std::array{"one", "another", "another", ""}.at(peer.index());
    NamedDevice device({.backend = peer.index() == 3 ? Backend::cpu : Backend::cuda, .id = 0, .uuid = uuid});
    DeviceChoice().compare_devices(peer, device);
    EXPECT_EQ(device.sharers, (std::array{1, 2, 2, 0}.at(peer.index())));
  });
  EXPECT_TRUE(result.succeeded());
  EXPECT_THAT(result.log(0), IsEmpty());
  EXPECT_THAT(result.log(3), ElementsAre(HasSubstr("so this peer computes on the CPU")));
}

TEST(Select, OpenMpNeverPassesTheHostOffAsAGpu) {
  const Survey found = survey(Backend::openmp);
  if (!found.runs_on_host) GTEST_SKIP() << found.problem;
  EXPECT_EQ(select("openmp", "HOST").devices.at(0).id, DeviceInfo::host);
  const DeviceInfo absent{Backend::openmp, static_cast<int>(found.devices.size())};
  EXPECT_THAT([&] { open({Backend::openmp, {absent}}); }, refuses<std::runtime_error>("on the host"));
}

}  // namespace
}  // namespace bsp::kernels
