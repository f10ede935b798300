#pragma once

#include <cstddef>

/// Launches a kernel that adds one to each value. `values` is on the GPU, and `stream` is a cudaStream_t.
void launch_add_one(double* values, std::size_t count, void* stream);
