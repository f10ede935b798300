bsp_add_library(bsp_testing testing STATIC EXPORT bspTestingTargets expectations.cpp main.cpp program.cpp running_job.cpp)
set_target_properties(bsp_testing PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(bsp_testing PUBLIC bsp::bsp GTest::gtest)
# Linking this header-only library would make it a dependency of everyone's tests.
target_include_directories(bsp_testing SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
