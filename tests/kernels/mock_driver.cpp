// The few calls of NVIDIA's driver that find cards. MOCK_CUDA_INIT is cuInit's result and MOCK_CUDA_CARDS their number.
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

int setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? 0 : std::stoi(value);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

/// With MOCK_CUDA_LOG, it says which kind of process has started CUDA.
int cuInit(unsigned /*flags*/) {
  if (setting("MOCK_CUDA_LOG") != 0)
    std::fprintf(stderr, "cuInit in %s\n", std::getenv("BSP_PEER_INDEX") == nullptr ? "the master" : "a peer");
  return setting("MOCK_CUDA_INIT");
}

int cuDeviceGetCount(int* count) {
  *count = setting("MOCK_CUDA_CARDS");
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int size, int device) {
  std::snprintf(name, size, "Mock card %d", device);
  return 0;
}

int cuDeviceGetUuid_v2(unsigned char* uuid, int device) {
  for (int byte = 0; byte < 16; ++byte) uuid[byte] = static_cast<unsigned char>(16 * device + byte);
  return 0;
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  *bytes = std::size_t{80} << 30;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  constexpr int capability_major = 75;
  *value = attribute == capability_major ? 9 : 0;
  return 0;
}

int cuGetErrorString(int /*error*/, const char** text) {
  *text = "a mock error";
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
