// Threads for work that waits for a network or for a lock, and that must therefore stay out of the compute threads'
// pool.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace bsp::io {

/// So many requests are kept in flight to hide the latency of a store.
inline constexpr int requests_at_once = 16;

/// Runs tasks in the background, in the order in which they were added. After one has thrown, no more are started.
class Workers {
 public:
  explicit Workers(int most_threads) : most_threads_(most_threads) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Drops the tasks that have not started, and waits for the others.
  ~Workers();

  /// Threads may call it at once. Throws what an earlier task has thrown.
  void add(std::function<void()> task);
  /// Waits until all tasks have ended. Throws what the first of them has thrown.
  void wait();

 private:
  void serve();

  int most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  std::size_t running_ = 0;
  bool is_closing_ = false;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;
};

/// Calls `work` for each of `tasks`, in order, on the caller's thread and on up to `threads` - 1 new ones. If calls
/// throw, it throws the error of the lowest task, so that a message does not depend on which thread was fastest.
void run_tasks(int threads, std::size_t tasks, const std::function<void(std::size_t task)>& work);

}  // namespace bsp::io
