#pragma once

/// Compiles a function once for each width of vectors. The loader takes the widest that the processor has.
#ifdef __x86_64__
#define FOR_EACH_INSTRUCTION_SET [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define FOR_EACH_INSTRUCTION_SET
#endif
