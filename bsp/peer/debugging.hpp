#pragma once

namespace bsp::peer {

/// From now on, a fatal signal prints a backtrace on stderr before it ends the process.
void print_backtrace_on_crash();

/// Prints the command that attaches a debugger to this process, and returns once one has attached.
void wait_for_debugger();

}  // namespace bsp::peer
