cmake_minimum_required(VERSION 3.25)
project(bsp VERSION 0.1.0 DESCRIPTION "A bulk-synchronous-parallel framework" LANGUAGES CXX)

option(BSP_BUILD_APPS "Build the shipped apps" ${PROJECT_IS_TOP_LEVEL})
option(BSP_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(BSP_CUDA "Build the CUDA back end if the toolkit is found" ON)
option(BSP_WERROR "Treat compiler warnings as errors" OFF)
set(BSP_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_subdirectory(io)
add_subdirectory(kernels)
