cmake_minimum_required(VERSION 3.25)
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
project(@APP@ LANGUAGES CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

find_package(bsp REQUIRED COMPONENTS testing)

add_executable(@APP@ @APP@.cpp @APP@_kernels.cu)
target_link_libraries(@APP@ PRIVATE bsp::bsp bsp::kernels)

enable_testing()
add_executable(@APP@_test @APP@_test.cpp)
target_link_libraries(@APP@_test PRIVATE bsp::testing bsp::kernels)
target_compile_definitions(@APP@_test PRIVATE APP_PATH="$<TARGET_FILE:@APP@>")
add_dependencies(@APP@_test @APP@)
include(GoogleTest)
gtest_discover_tests(@APP@_test DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT BSP_STRICT_KEYS=1)
