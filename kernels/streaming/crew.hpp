#pragma once

#include <barrier>
#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

namespace bsp::kernels::streaming {

/// Threads that share copies with their owner. One core moves a fifth of what PCIe can, and a copy is too short to
/// start threads for.
class Crew {
 public:
  /// Takes a range of items, and must not throw.
  using Work = std::function<void(std::size_t begin, std::size_t end)>;

  explicit Crew(int size) : size_(static_cast<std::size_t>(size)), meeting_(size) {
    for (std::size_t member = 1; member < size_; ++member) {
      helpers_.emplace_back([this, member] {
        while (meeting_.arrive_and_wait(), work_ != nullptr) take_part(member);
      });
    }
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() {
    work_ = nullptr;
    meeting_.arrive_and_wait();
  }

  void run(std::size_t items, const Work& work) {
    items_ = items;
    work_ = &work;
    meeting_.arrive_and_wait();
    take_part(0);
  }

 private:
  void take_part(std::size_t member) {
    (*work_)(items_* member / size_, items_ * (member + 1) / size_);
    meeting_.arrive_and_wait();
  }

  std::size_t size_;
  std::barrier<> meeting_;
  std::size_t items_ = 0;
  const Work* work_ = nullptr;
  std::vector<std::jthread> helpers_;
};

}  // namespace bsp::kernels::streaming
