// Times 8-byte messages sent one by one against the same values packed by hand, in alternation.
// Prints one line for each run: the way, its seconds, and the allocations that peer 0 made.
#include <atomic>
#include <chrono>
#include <cstdlib>

#include <bsp/bsp.hpp>

namespace {

std::atomic<std::int64_t> allocations = 0;

constexpr bsp::Channel<std::uint64_t> singles{"singles"};
constexpr bsp::Channel<bsp::Array<std::uint64_t>> packs{"packs"};
constexpr bsp::Value<std::string> lines{"lines"};

std::uint64_t one_by_one(bsp::Peer& peer, int to, std::uint64_t count) {
  for (std::uint64_t value = 0; value < count; ++value) peer.send(to, singles, value);
  peer.sync();
  std::uint64_t sum = 0;
  for (const auto& [from, value] : peer.messages(singles)) sum += value;
  return sum;
}

/// The quickest way by hand with a vector: reserved once, moved into the message, and read in place.
std::uint64_t packed(bsp::Peer& peer, int to, std::uint64_t count) {
  std::vector<std::uint64_t> values;
  values.reserve(count);
  for (std::uint64_t value = 0; value < count; ++value) values.push_back(value);
  peer.send(to, packs, std::move(values));
  peer.sync();
  std::uint64_t sum = 0;
  for (const auto& [from, array] : peer.messages(packs)) {
    for (const std::uint64_t value : array) sum += value;
  }
  return sum;
}

class Benchmark : public bsp::App {
 public:
  void options(bsp::Options& options) override {
    options.add("count", count_, "messages from each peer to the next");
    options.add("runs", runs_, "runs of each way");
  }

  void bsp(bsp::Peer& peer) override {
    for (int run = 0; run < runs_; ++run) {
      time(peer, "single", one_by_one);
      time(peer, "packed", packed);
    }
  }

  void finish(bsp::Job& job) override {
    for (const auto& [from, line] : job.reports(lines)) fmt::print("{}\n", line);
  }

 private:
  void time(bsp::Peer& peer, const char* name, auto way) const {
    peer.sync();
    const std::int64_t allocations_before = allocations;
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t sum = way(peer, (peer.index() + 1) % peer.count(), count_);
    peer.sync();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    if (sum != count_ * (count_ - 1) / 2) throw std::runtime_error("messages were lost or changed");
    if (peer.index() == 0)
      peer.report(lines, fmt::format("{} {} {}", name, seconds.count(), allocations - allocations_before));
  }

  std::uint64_t count_ = 10'000'000;
  int runs_ = 9;
};

[[maybe_unused]] void* counted(void* memory) {
  allocations.fetch_add(1, std::memory_order_relaxed);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

// A sanitizer brings its own allocator, and then the count stays at zero.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
[[gnu::noinline]] void* operator new(std::size_t size) { return counted(std::malloc(size)); }
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  const auto step = static_cast<std::size_t>(alignment);
  return counted(std::aligned_alloc(step, (size / step + 1) * step));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
#endif

int main(int argc, char** argv) { return bsp::run<Benchmark>(argc, argv); }
