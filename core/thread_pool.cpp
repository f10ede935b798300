#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <bsp/core/thread_pool.hpp>

namespace bsp {
namespace {

using Work = std::function<void(int)>;

/// A thread that runs one call at a time for whoever has borrowed it. It is never destroyed.
class Worker {
 public:
  void launch() {
    std::thread([this] { serve(); }).detach();
  }

  void start(const Work& work, int thread) {
    work_ = &work;
    thread_ = thread;
    set_busy(true);
  }

  /// Waits for the call to end, and returns what it threw.
  std::exception_ptr finish() {
    await_busy(false);
    return std::exchange(error_, nullptr);
  }

 private:
  [[noreturn]] void serve() {
    while (true) {
      await_busy(true);
      try {
        (*work_)(thread_);
      } catch (...) {
        error_ = std::current_exception();
      }
      set_busy(false);
    }
  }

  void set_busy(bool busy) {
    {
      const std::lock_guard lock(mutex_);
      busy_ = busy;
    }
    changed_.notify_all();
  }

  /// The steps of a product follow each other closely, and waking a sleeping core takes longer than the gap between
  /// them. Yielding in the meantime leaves the core to any thread that has work.
  void await_busy(bool busy) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    while (std::chrono::steady_clock::now() < deadline) {
      if (busy_ == busy) return;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return busy_ == busy; });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> busy_ = false;
  const Work* work_ = nullptr;
  int thread_ = 0;
  std::exception_ptr error_;
};

class Pool {
 public:
  /// The pool is never destroyed, because its threads may still be waiting while the process exits.
  static Pool& instance() {
    static Pool& pool = *new Pool;
    return pool;
  }

  std::vector<Worker*> borrow(std::size_t count) {
    const std::lock_guard lock(mutex_);
    while (idle_.size() < count) {
      all_.push_back(std::make_unique<Worker>());
      all_.back()->launch();
      idle_.push_back(all_.back().get());
    }
    std::vector<Worker*> borrowed(idle_.end() - static_cast<std::ptrdiff_t>(count), idle_.end());
    idle_.resize(idle_.size() - count);
    return borrowed;
  }

  void give_back(const std::vector<Worker*>& workers) {
    const std::lock_guard lock(mutex_);
    idle_.insert(idle_.end(), workers.begin(), workers.end());
  }

 private:
  /// A forked child has none of the threads, so it must not wait for them.
  Pool() {
    ::pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] {
                       instance().idle_.clear();
                       instance().mutex_.unlock();
                     });
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> all_;
  std::vector<Worker*> idle_;
};

}  // namespace

void run_on_threads(int threads, const Work& work) {
  if (threads <= 1) return work(0);
  const std::vector<Worker*> workers = Pool::instance().borrow(static_cast<std::size_t>(threads) - 1);
  for (int thread = 1; thread < threads; ++thread) workers[thread - 1]->start(work, thread);
  std::exception_ptr first_error;
  try {
    work(0);
  } catch (...) {
    first_error = std::current_exception();
  }
  for (Worker* worker : workers) {
    if (const std::exception_ptr error = worker->finish(); !first_error) first_error = error;
  }
  Pool::instance().give_back(workers);
  if (first_error) std::rethrow_exception(first_error);
}

void share_tasks(int threads, std::size_t tasks, const std::function<void(std::size_t, int)>& work) {
  std::atomic<std::size_t> next = 0;
  run_on_threads(static_cast<int>(std::min<std::size_t>(std::max(threads, 1), tasks)), [&](int thread) {
    try {
      for (std::size_t task = next++; task < tasks; task = next++) work(task, thread);
    } catch (...) {
      next = tasks;
      throw;
    }
  });
}

}  // namespace bsp
