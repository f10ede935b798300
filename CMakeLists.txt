cmake_minimum_required(VERSION 3.25)
project(bsp VERSION 0.1.0 DESCRIPTION "A bulk-synchronous-parallel framework" LANGUAGES CXX)

option(BSP_BUILD_APPS "Build the shipped apps" ${PROJECT_IS_TOP_LEVEL})
option(BSP_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(BSP_INSTALL "Install bsp along with a project that builds it from source" ${PROJECT_IS_TOP_LEVEL})
option(BSP_CUDA "Build the CUDA back end if the toolkit is found" ON)
option(BSP_OPENMP "Build the OpenMP back end if the compiler is GCC" ON)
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

find_package(Threads REQUIRED)
include(cmake/Accelerators.cmake)
find_package(fmt 9 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto>=3)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq>=4.3)
# zmq.h needs none of its dependencies' headers, and CMake orders their flags differently once it has cached them, which
# would make the second configuration compile everything again.
set_target_properties(PkgConfig::zmq PROPERTIES
  INTERFACE_COMPILE_OPTIONS "" INTERFACE_INCLUDE_DIRECTORIES ${zmq_INCLUDEDIR})
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
find_package(ZLIB REQUIRED)
find_package(BZip2 REQUIRED)
find_package(Snappy CONFIG REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options)
find_package(pugixml REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(GTest QUIET)

add_subdirectory(core)
add_subdirectory(io)
add_subdirectory(kernels)
add_subdirectory(bsp)
add_subdirectory(linalg)
if(BSP_BUILD_APPS)
  add_subdirectory(apps)
endif()
if(BSP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Package.cmake)
