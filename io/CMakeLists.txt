bsp_add_library(bsp_io io
  atomic_file.cpp coverage.cpp file.cpp flusher.cpp generate.cpp input_files.cpp leftover.cpp lines.cpp
  mapping.cpp matrix.cpp matrix_format.cpp matrix_writer.cpp parallel.cpp
  npy/header.cpp npy/npy.cpp
  rows/container.cpp rows/dense.cpp rows/records.cpp)
target_link_libraries(bsp_io PRIVATE fmt::fmt PkgConfig::xxhash Threads::Threads)

# Debian's xxHash can choose AVX2 or AVX-512 at run time, through a header that other builds lack.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::xxhash)
check_cxx_symbol_exists(XXH3_64bits_dispatch xxh_x86dispatch.h BSP_XXHASH_DISPATCH)
if(BSP_XXHASH_DISPATCH)
  target_compile_definitions(bsp_io PRIVATE BSP_XXHASH_DISPATCH)
endif()
