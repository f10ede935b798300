#include "kernels/cuda/management.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "core/library.hpp"

namespace bsp::kernels::cuda {
namespace {

/// Calls NVML, whose functions all return zero on success. It throws std::runtime_error for any failure.
class Management {
 public:
  Management() { call("nvmlInit_v2"); }
  Management(const Management&) = delete;
  Management& operator=(const Management&) = delete;
  ~Management() { shut_down_(); }

  template <class... Arguments>
  bool try_call(const char* function, Arguments... arguments) const {
    return library_.symbol<int(Arguments...)>(function)(arguments...) == 0;
  }

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    if (!try_call(function, arguments...)) throw std::runtime_error(function);
  }

  std::string text(const char* function, void* card) const {
    std::array<char, 96> letters{};
    call(function, card, letters.data(), static_cast<unsigned>(letters.size()));
    return letters.data();
  }

 private:
  core::Library library_{"libnvidia-ml.so.1"};
  int (*shut_down_)() = library_.symbol<int()>("nvmlShutdown");
};

std::vector<DeviceInfo> all_cards() {
  const Management management;
  unsigned count = 0;
  management.call("nvmlDeviceGetCount_v2", &count);
  std::vector<DeviceInfo> cards;
  for (unsigned index = 0; index < count; ++index) {
    void* card = nullptr;
    management.call("nvmlDeviceGetHandleByIndex_v2", index, &card);
    unsigned is_partitioned = 0;
    unsigned pending = 0;
    if (management.try_call("nvmlDeviceGetMigMode", card, &is_partitioned, &pending) && is_partitioned != 0) return {};
    cards.push_back({.backend = Backend::cuda,
                     .id = static_cast<int>(index),
                     .name = management.text("nvmlDeviceGetName", card),
                     .uuid = management.text("nvmlDeviceGetUUID", card)});
  }
  return cards;
}

/// Returns the cards that a value of CUDA_VISIBLE_DEVICES names, or none if any of its items is in doubt.
std::vector<DeviceInfo> visible_among(std::vector<DeviceInfo> cards, const std::string& setting) {
  std::vector<DeviceInfo> visible;
  std::istringstream items(setting);
  for (std::string item; std::getline(items, item, ',');) {
    const auto is_named = [&](const DeviceInfo& card) { return item == card.id_text() || item == card.uuid; };
    const auto card = std::ranges::find_if(cards, is_named);
    if (card == cards.end()) return {};
    visible.push_back({Backend::cuda, static_cast<int>(visible.size()), card->name});
    cards.erase(card);
  }
  return visible;
}

}  // namespace

std::optional<Survey> ask_management_library() {
  std::vector<DeviceInfo> cards;
  try {
    cards = all_cards();
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  // CUDA puts faster cards first, so the ids of unlike cards need not be those of NVML.
  const auto is_like_the_first = [&](const DeviceInfo& card) { return card.name == cards.front().name; };
  if (!std::ranges::all_of(cards, is_like_the_first)) return std::nullopt;
  if (const char* setting = std::getenv("CUDA_VISIBLE_DEVICES")) cards = visible_among(std::move(cards), setting);
  if (cards.empty()) return std::nullopt;
  return Survey{.devices = std::move(cards), .hardware_present = true};
}

}  // namespace bsp::kernels::cuda
