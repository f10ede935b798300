// Carries GoogleTest's failures from a job's processes back to the test that started it.
#pragma once

#include <filesystem>

namespace bsp::testing {

/// Names the file that a job's processes append their failures to.
inline constexpr const char* expectations_variable = "BSP_TEST_EXPECTATIONS";

/// In a job's process: from now on, failures go to that file.
void record_expectations();

/// In the test: fails it once for each failure in the file.
void replay_expectations(const std::filesystem::path& file);

}  // namespace bsp::testing
