// The few calls of NVIDIA's management library that count cards. MOCK_CUDA_MANAGED is their number, and with
// MOCK_CUDA_PARTITIONED they are in MIG mode.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

std::array<int, 8> cards{0, 1, 2, 3, 4, 5, 6, 7};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

int nvmlInit_v2() { return std::getenv("MOCK_CUDA_MANAGED") == nullptr ? 9 : 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = std::stoi(std::getenv("MOCK_CUDA_MANAGED"));
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** card) {
  *card = &cards.at(index);
  return 0;
}

int nvmlDeviceGetMigMode(void* /*card*/, unsigned* current, unsigned* pending) {
  *current = *pending = std::getenv("MOCK_CUDA_PARTITIONED") == nullptr ? 0 : 1;
  return 0;
}

int nvmlDeviceGetName(void* /*card*/, char* name, unsigned size) {
  std::snprintf(name, size, "Mock card");
  return 0;
}

int nvmlDeviceGetUUID(void* card, char* uuid, unsigned size) {
  std::snprintf(uuid, size, "GPU-%d", *static_cast<const int*>(card));
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
