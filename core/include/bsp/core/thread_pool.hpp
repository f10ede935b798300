/// \file
/// The one pool of threads on which a process reads, multiplies, checks and writes.
///
/// The pool starts a thread when a call finds none idle, and keeps it until the process ends. Any thread may call these
/// functions at any time, also from inside one of them.
#pragma once

#include <cstddef>
#include <functional>

namespace bsp {

/// Calls `work(thread)` for each `thread` from 0 to `threads` - 1, all at the same time, and waits for them.
///
/// Call 0 runs on the caller's thread. If calls throw, this waits for the rest and rethrows the exception of the
/// lowest one.
void run_on_threads(int threads, const std::function<void(int thread)>& work);

/// Calls `work(task, thread)` once for each `task` from 0 to `tasks` - 1, on up to `threads` threads, and waits.
///
/// Each thread takes the lowest task that is left, so a thread that the system slows down takes fewer. Calls that
/// overlap in time have different values of `thread`, all below `threads`. If a call throws, the tasks that have not
/// begun are skipped and the exception is rethrown.
void share_tasks(int threads, std::size_t tasks, const std::function<void(std::size_t task, int thread)>& work);

}  // namespace bsp
