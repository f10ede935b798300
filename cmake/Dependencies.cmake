# Finds the libraries that bsp needs. It looks for all before it gives up, so that one message names every missing one.

set(missing "")

# Each of these two takes the name of Debian's package first, and then the arguments of the search.
macro(bsp_need_package debian_name name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${debian_name})
  endif()
endmacro()

macro(bsp_need_module debian_name name)
  if(PkgConfig_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${ARGN})
    if(NOT ${name}_FOUND)
      list(APPEND missing ${debian_name})
    endif()
  endif()
endmacro()

find_package(Threads REQUIRED)
bsp_need_package(pkg-config PkgConfig)
bsp_need_package(libfmt-dev fmt 9)
bsp_need_package(zlib1g-dev ZLIB)
bsp_need_package(libbz2-dev BZip2)
bsp_need_package(libsnappy-dev Snappy CONFIG)
bsp_need_package(libboost-program-options-dev Boost 1.74 CONFIG COMPONENTS program_options)
bsp_need_package(libpugixml-dev pugixml)
bsp_need_package(nlohmann-json3-dev nlohmann_json)
bsp_need_module(libssl-dev crypto libcrypto>=3)
bsp_need_module(libxxhash-dev xxhash libxxhash)
bsp_need_module(libzmq3-dev zmq libzmq>=4.3)
bsp_need_module(libzstd-dev zstd libzstd)
bsp_need_module(liblz4-dev lz4 liblz4)
bsp_need_module(libopenblas-dev openblas GLOBAL openblas)
find_path(BSP_CPPZMQ zmq.hpp HINTS ${zmq_INCLUDEDIR})
if(NOT BSP_CPPZMQ)
  list(APPEND missing cppzmq-dev)
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "bsp cannot be built without these libraries. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${missing}\n"
                      "docs/install.md has a way that needs no root.")
endif()

# zmq.h needs none of its dependencies' headers, and CMake orders their flags differently once it has cached them, which
# would make the second configuration compile everything again.
set_target_properties(PkgConfig::zmq PROPERTIES
  INTERFACE_COMPILE_OPTIONS "" INTERFACE_INCLUDE_DIRECTORIES ${zmq_INCLUDEDIR})
find_package(GTest QUIET)
