bsp_add_library(bsp_testing testing STATIC EXPORT bspTestingTargets expectations.cpp main.cpp program.cpp running_job.cpp)
# A test program with its own main must be able to leave this file out.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(bsp_testing PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(bsp_testing PUBLIC bsp::bsp GTest::gtest)
bsp_batch_sources(bsp_testing)
