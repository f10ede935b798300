#include "io/workers.hpp"

#include <atomic>

namespace bsp::io {

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  threads_.clear();
}

void Workers::add(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  waiting_.push_back(std::move(task));
  if (waiting_.size() + running_ > threads_.size() && std::ssize(threads_) < most_threads_)
    threads_.emplace_back([this] { serve(); });
  changed_.notify_all();
}

void Workers::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return running_ == 0 && (waiting_.empty() || error_); });
  if (error_) std::rethrow_exception(error_);
}

void Workers::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || error_ || !waiting_.empty(); });
    if (is_closing_ || error_) return;
    const std::function<void()> task = std::move(waiting_.front());
    waiting_.pop_front();
    ++running_;
    lock.unlock();
    std::exception_ptr error;
    try {
      task();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    --running_;
    if (!error_) error_ = error;
    changed_.notify_all();
  }
}

void run_tasks(int threads, std::size_t tasks, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t first_failed = tasks;
  std::exception_ptr error;
  const auto take_tasks = [&] {
    for (std::size_t task = next++; task < tasks; task = next++) {
      try {
        work(task);
      } catch (...) {
        next = tasks;
        const std::lock_guard lock(mutex);
        if (task > first_failed) return;
        first_failed = task;
        error = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min<std::size_t>(std::max(threads, 1), tasks)) helpers.emplace_back(take_tasks);
    take_tasks();
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace bsp::io
