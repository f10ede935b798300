#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <set>

#include <bsp/core/thread_pool.hpp>

namespace bsp {
namespace {

std::set<pid_t> threads_of_a_call(int count) {
  std::vector<pid_t> ids(count);
  std::latch all_running(count);
  run_on_threads(count, [&](int thread) {
    ids[thread] = ::gettid();
    all_running.arrive_and_wait();
  });
  return {ids.begin(), ids.end()};
}

TEST(ThreadPool, RunsAllCallsAtOnceAndKeepsItsThreads) {
  const std::set<pid_t> first = threads_of_a_call(5);
  EXPECT_EQ(first.size(), 5);
  EXPECT_EQ(threads_of_a_call(5), first);
}

TEST(ThreadPool, CallsMayNestAndEachTaskRunsOnce) {
  std::vector<std::atomic<int>> runs(300);
  run_on_threads(3, [&](int outer) {
    share_tasks(4, 100, [&](std::size_t task, int thread) {
      EXPECT_LT(thread, 4);
      ++runs[100 * outer + task];
    });
  });
  EXPECT_TRUE(std::ranges::all_of(runs, [](const auto& count) { return count == 1; }));
  share_tasks(4, 0, [](std::size_t, int) { ADD_FAILURE(); });
}

TEST(ThreadPool, RethrowsTheLowestErrorAndStaysUsable) {
  const auto fail = [] {
    run_on_threads(4, [](int thread) {
      if (thread >= 2) throw std::runtime_error(std::to_string(thread));
    });
  };
  EXPECT_THAT(fail, ::testing::ThrowsMessage<std::runtime_error>("2"));
  EXPECT_EQ(threads_of_a_call(4).size(), 4);
}

TEST(ThreadPool, AForkedChildStartsThreadsOfItsOwn) {
  threads_of_a_call(3);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(static_cast<int>(threads_of_a_call(3).size()));
  int status = 0;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 3);
}

}  // namespace
}  // namespace bsp
