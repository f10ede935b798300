# Defines bsp::bsp, bsp::core, bsp::graph, bsp::io, bsp::kernels and bsp::linalg.
# It also defines bsp::testing where GoogleTest is installed.
include(CMakeFindDependencyMacro)
find_dependency(fmt 9)
include(${CMAKE_CURRENT_LIST_DIR}/bspTargets.cmake)

find_package(GTest QUIET)
if(TARGET GTest::gtest AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/bspTestingTargets.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/bspTestingTargets.cmake)
endif()

foreach(component IN LISTS bsp_FIND_COMPONENTS)
  if(TARGET bsp::${component})
    set(bsp_${component}_FOUND TRUE)
  elseif(bsp_FIND_REQUIRED_${component})
    set(bsp_FOUND FALSE)
    set(bsp_NOT_FOUND_MESSAGE
        "bsp::${component} is missing. bsp::testing needs GoogleTest (libgtest-dev), here and when bsp is built.")
  endif()
endforeach()
