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

TEST(Select, OpenMpNeverPassesTheHostOffAsAGpu) {
  const Survey found = survey(Backend::openmp);
  if (!found.runs_on_host) GTEST_SKIP() << found.problem;
  EXPECT_EQ(select("openmp", "HOST").devices.at(0).id, DeviceInfo::host);
  const DeviceInfo absent{Backend::openmp, static_cast<int>(found.devices.size())};
  EXPECT_THAT([&] { open({Backend::openmp, {absent}}); }, refuses<std::runtime_error>("on the host"));
}

}  // namespace
}  // namespace bsp::kernels
