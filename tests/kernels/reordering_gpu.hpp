#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>
#include <vector>

#include "kernels/streaming/gpu.hpp"

namespace bsp::kernels::streaming {

/// A Gpu that runs its streams' work in any order that the waits allow: mostly as late as it can, with each stream
/// racing ahead at random moments. Its memory starts as NaN.
class ReorderingGpu final : public Gpu {
 public:
  /// Who waits, where nobody is the host, and for an event of which stream.
  using Wait = std::pair<std::optional<Stream>, Stream>;

  struct Observed {
    std::set<Wait> waits;
    std::size_t device_bytes = 0;
    std::size_t pinned_bytes = 0;
    /// The start and the size of each range of the host's memory that is page-locked now, and how many ever were.
    std::map<const std::byte*, std::size_t> locked;
    std::size_t locks = 0;
    std::size_t bytes_downloaded_to_locked_pages = 0;
    /// Work was waiting in all three streams at once.
    bool overlapped = false;
  };

  /// Waits of the kind `removed` do nothing, as if they had been deleted.
  ReorderingGpu(unsigned seed, Observed& observed, std::optional<Wait> removed = std::nullopt)
      : random_(seed), observed_(&observed), removed_(removed) {}

  [[nodiscard]] std::string engine(const GemmOptions& /*options*/) const override { return "a test double"; }
  std::shared_ptr<void> allocate(std::size_t bytes) override { return poisoned(observed_->device_bytes = bytes); }
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    observed_->pinned_bytes += bytes;
    return poisoned(bytes);
  }

  /// Like CUDA, it refuses a range that overlaps one that is locked already.
  std::shared_ptr<void> lock_pages(void* host, std::size_t bytes) override {
    const auto* begin = static_cast<const std::byte*>(host);
    for (const auto& [start, size] : observed_->locked) {
      if (start < begin + bytes && begin < start + size) return nullptr;
    }
    observed_->locked[begin] = bytes;
    ++observed_->locks;
    return {host, [observed = observed_, begin](void*) { observed->locked.erase(begin); }};
  }

  void transfer(const Transfer& transfer) override {
    const auto run = [transfer] {
      for (std::int64_t entry = 0; entry < transfer.rows * transfer.cols; ++entry) transfer_entry(transfer, entry);
    };
    add(Stream::compute, {run, nullptr});
  }

  void upload(Stream stream, void* device, const void* host, std::size_t bytes) override {
    copy(stream, device, host, bytes);
  }
  void download(Stream stream, void* host, const void* device, std::size_t bytes) override {
    for (const auto& [start, size] : observed_->locked) {
      if (start <= host && static_cast<std::byte*>(host) + bytes <= start + size)
        observed_->bytes_downloaded_to_locked_pages += bytes;
    }
    copy(stream, host, device, bytes);
  }
  Launch gemm(const Operands<double>& operands, const GemmOptions& /*options*/) override { return multiply(operands); }
  Launch gemm(const Operands<float>& operands, const GemmOptions& /*options*/) override { return multiply(operands); }

  Event record(Stream stream) override {
    auto mark = std::make_shared<Mark>(Mark{stream, std::nullopt});
    add(stream, {[this, mark] { mark->passed_at = clock_; }, nullptr});
    return mark;
  }

  void wait(Stream stream, const Event& event) override {
    if (keeps({stream, mark_of(event)->stream})) add(stream, {[] {}, mark_of(event)});
  }

  void wait_on_host(const Event& event) override {
    if (keeps({std::nullopt, mark_of(event)->stream})) reach(*mark_of(event));
  }

  /// Each copy and each kernel takes one second.
  double seconds_between(const Event& first, const Event& second) override {
    if (removed_) return 0;  // A removed wait must show in the result, and not only here.
    return mark_of(second)->passed_at.value() - mark_of(first)->passed_at.value();
  }

  void settle() noexcept override { queues_ = {}; }

 private:
  struct Mark {
    Stream stream;
    std::optional<double> passed_at;
  };

  struct Work {
    std::function<void()> run;
    std::shared_ptr<Mark> after;
  };

  static std::shared_ptr<Mark> mark_of(const Event& event) { return std::static_pointer_cast<Mark>(event); }

  static std::shared_ptr<void> poisoned(std::size_t bytes) {
    auto memory = std::make_shared<std::vector<unsigned char>>(bytes, 0xff);
    return {memory, memory->data()};
  }

  std::deque<Work>& queue(Stream stream) { return queues_.at(static_cast<std::size_t>(stream)); }

  bool keeps(Wait wait) {
    observed_->waits.insert(wait);
    return wait != removed_;
  }

  void add(Stream stream, Work work) {
    queue(stream).push_back(std::move(work));
    observed_->overlapped |= !queues_[0].empty() && !queues_[1].empty() && !queues_[2].empty();
    if (random_() % 16 != 0) return;
    const auto racing = static_cast<Stream>(random_() % 3);
    while (!queue(racing).empty() && (!queue(racing).front().after || queue(racing).front().after->passed_at))
      step(racing);
  }

  void step(Stream stream) {
    const Work work = std::move(queue(stream).front());
    queue(stream).pop_front();
    if (work.after) reach(*work.after);
    work.run();
  }

  void reach(const Mark& mark) {
    while (!mark.passed_at) step(mark.stream);
  }

  void copy(Stream stream, void* to, const void* from, std::size_t bytes) {
    add(stream, {[=, this] {
                   std::memcpy(to, from, bytes);
                   ++clock_;
                 },
                 nullptr});
  }

  template <class T>
  Launch multiply(const Operands<T>& product) {
    const auto run = [product, this] {
      for (std::int64_t entry = 0; entry < product.m * product.n; ++entry) {
        const T* a = product.a + entry / product.n * product.a_stride;
        const T* b = product.b + entry % product.n;
        T& c = product.c[entry / product.n * product.c_stride + entry % product.n];
        if (!product.accumulate) c = 0;
        for (std::int64_t inner = 0; inner < product.k; ++inner) c += a[inner] * b[inner * product.b_stride];
      }
      ++clock_;
    };
    add(Stream::compute, {run, nullptr});
    return {7, 11};
  }

  std::mt19937 random_;
  Observed* observed_;
  std::optional<Wait> removed_;
  std::array<std::deque<Work>, 3> queues_;
  double clock_ = 0;
};

}  // namespace bsp::kernels::streaming
