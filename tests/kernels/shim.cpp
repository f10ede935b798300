#include "tests/kernels/shim.hpp"

#include <boost/context/fiber.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

namespace shim {
namespace {

namespace context = boost::context;

constexpr std::size_t warp_size = 32;
constexpr std::size_t chunk_bytes = 16;
/// All ones is a NaN, as a float and as a double.
constexpr int poison = 0xff;

struct Copy {
  void* to;
  const void* from;
  std::size_t valid;
};

struct Thread {
  enum class State : std::uint8_t { ready, at_mma, at_barrier, done };

  State state = State::ready;
  context::fiber fibre;
  context::fiber scheduler;
  /// The committed groups, then the open one.
  std::deque<std::vector<Copy>> groups{{}};
  double* c = nullptr;
  std::array<double, 2> a{};
  double b = 0;
};

using State = Thread::State;

/// One thread block, from start to end.
class Block {
 public:
  Block(const Launch& launch, std::set<Site>& sites, const std::function<void()>& kernel)
      : launch_(launch), sites_(sites), shared_(launch.shared_bytes, poison), threads_(launch.threads) {
    for (Thread& thread : threads_) {
      thread.fibre = context::fiber([&thread, &kernel](context::fiber&& scheduler) {
        thread.scheduler = std::move(scheduler);
        kernel();
        thread.state = State::done;
        return std::move(thread.scheduler);
      });
    }
  }

  void run(std::mt19937& random) {
    std::vector<std::size_t> warps((threads_.size() + warp_size - 1) / warp_size);
    std::iota(warps.begin(), warps.end(), 0);
    const auto all = [&](State state) {
      return std::ranges::count(threads_, state, &Thread::state) == std::ssize(threads_);
    };
    while (true) {
      std::ranges::shuffle(warps, random);
      for (const std::size_t warp : warps) run_warp(warp * warp_size, random);
      if (all(State::done)) break;
      if (!all(State::at_barrier)) throw std::logic_error("only some threads came to a barrier or an mma");
      for (Thread& thread : threads_) thread.state = State::ready;
    }
    if (complaint_ != nullptr) throw std::logic_error(complaint_);
  }

  Thread& current() { return threads_[threadIdx.x]; }
  unsigned char* shared() { return shared_.data(); }

  void pause(State state) {
    Thread& thread = current();
    thread.state = state;
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  /// Notes a barrier or a wait, and says whether it is still there.
  bool has(Site site) {
    sites_.insert(site);
    return site != launch_.removed;
  }

  void start(Copy copy) {
    const auto address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
    if ((address(copy.to) | address(copy.from)) % chunk_bytes != 0 || copy.valid > chunk_bytes ||
        address(copy.to) < address(shared()) || address(copy.to) + chunk_bytes > address(shared()) + shared_.size()) {
      complaint_ = "a copy is misaligned, or lies outside shared memory";
      return;
    }
    std::memset(copy.to, poison, chunk_bytes);
    current().groups.back().push_back(copy);
  }

 private:
  /// Runs a warp until all its lanes wait for other warps.
  void run_warp(std::size_t first, std::mt19937& random) {
    std::vector<unsigned> lanes(std::min(warp_size, threads_.size() - first));
    std::iota(lanes.begin(), lanes.end(), static_cast<unsigned>(first));
    std::ranges::shuffle(lanes, random);
    while (true) {
      std::size_t at_mma = 0;
      for (const unsigned lane : lanes) {
        threadIdx.x = lane;
        if (current().state == State::ready) current().fibre = std::move(current().fibre).resume();
        at_mma += current().state == State::at_mma ? 1 : 0;
      }
      if (at_mma != warp_size) return;
      multiply(&threads_[first]);
    }
  }

  /// mma.m16n8k4 for f64, with the fragments that the PTX manual gives each lane.
  static void multiply(Thread* lanes) {
    for (std::size_t lane = 0; lane < warp_size; ++lane) {
      for (std::size_t entry = 0; entry < 4; ++entry) {
        const std::size_t row = lane / 4 + (entry < 2 ? 0 : 8);
        const std::size_t col = lane % 4 * 2 + entry % 2;
        for (std::size_t inner = 0; inner < 4; ++inner) {
          lanes[lane].c[entry] += lanes[row % 8 * 4 + inner].a.at(row / 8) * lanes[col * 4 + inner].b;
        }
      }
      lanes[lane].state = State::ready;
    }
  }

  const Launch& launch_;
  std::set<Site>& sites_;
  std::vector<unsigned char> shared_;
  std::vector<Thread> threads_;
  const char* complaint_ = nullptr;
};

Block* block = nullptr;

}  // namespace

std::set<Site> run(const Launch& launch, const std::function<void()>& kernel) {
  if (launch.threads < 1 || launch.threads > 1024 || launch.blocks < 1)
    throw std::logic_error("no card takes this launch");
  std::set<Site> sites;
  std::mt19937 random(launch.seed);
  gridDim.x = launch.blocks;
  blockDim.x = launch.threads;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
    Block running(launch, sites, kernel);
    block = &running;
    running.run(random);
    block = nullptr;
  }
  return sites;
}

void wait_for_copies(int pending, Site site) {
  if (!block->has(site)) return;
  for (auto& groups = block->current().groups; std::ssize(groups) > pending + 1; groups.pop_front()) {
    for (const Copy& copy : groups.front()) {
      std::memset(copy.to, 0, chunk_bytes);
      std::memcpy(copy.to, copy.from, copy.valid);
    }
  }
}

}  // namespace shim

void __syncthreads(std::source_location place) {  // NOLINT(readability-identifier-naming): CUDA's name
  if (shim::block->has(place.line())) shim::block->pause(shim::State::at_barrier);
}

namespace bsp::kernels::cuda {

void* shared_memory() { return shim::block->shared(); }
void copy_async(void* to, const void* from, int valid) {
  shim::block->start({to, from, static_cast<std::size_t>(valid)});
}
void commit_copies() { shim::block->current().groups.emplace_back(); }

void mma_16x8x4(double (&c)[4], const double (&a)[2], double b) {
  shim::Thread& thread = shim::block->current();
  thread.c = c;
  thread.a = {a[0], a[1]};
  thread.b = b;
  shim::block->pause(shim::State::at_mma);
}

}  // namespace bsp::kernels::cuda
