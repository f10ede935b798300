cmake_minimum_required(VERSION 3.25)
project(bsp VERSION 0.2.0 DESCRIPTION "A bulk-synchronous-parallel framework" LANGUAGES CXX)

option(BSP_BUILD_APPS "Build the shipped apps" ${PROJECT_IS_TOP_LEVEL})
option(BSP_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(BSP_INSTALL "Install bsp along with a project that builds it from source" ${PROJECT_IS_TOP_LEVEL})
option(BSP_CUDA "Build the CUDA back end if the toolkit is found" ON)
option(BSP_OPENMP "Build the OpenMP back end if the compiler is GCC" ON)
option(BSP_PYTHON "Build the Python package if nanobind is found" ${PROJECT_IS_TOP_LEVEL})
option(BSP_WERROR "Treat compiler warnings as errors" OFF)
set(BSP_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  # The parent project names no build type, which would leave bsp unoptimised.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O2>)
endif()
if(NOT BSP_INSTALL AND NOT PROJECT_IS_TOP_LEVEL)
  # A parent's installation passes over such a directory. bsp_place() keeps the targets in its default build.
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

include(cmake/Targets.cmake)

include(cmake/Dependencies.cmake)
include(cmake/Accelerators.cmake)

add_subdirectory(core)
add_subdirectory(io)
add_subdirectory(kernels)
add_subdirectory(bsp)
add_subdirectory(linalg)
if(BSP_BUILD_APPS)
  add_subdirectory(apps)
endif()
if(BSP_PYTHON AND NOT BSP_SANITIZE)
  add_subdirectory(python)
endif()
if(BSP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Package.cmake)
