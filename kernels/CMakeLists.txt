bsp_add_library(bsp_kernels kernels device.cpp module.cpp select.cpp cuda/driver.cpp)
target_link_libraries(bsp_kernels PRIVATE fmt::fmt ${CMAKE_DL_LIBS})

# Nothing links to the back ends, so they are built by default and through this target.
add_custom_target(bsp_backends)

pkg_check_modules(openblas REQUIRED IMPORTED_TARGET GLOBAL openblas)
bsp_add_backend(cpu cpu/cpu_device.cpp cpu/openblas.cpp)
target_link_libraries(bsp_backend_cpu PRIVATE PkgConfig::openblas)

if(BSP_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(TARGET CUDA::cublas)
  message(STATUS "bsp: building the cuda back end with CUDA ${CUDAToolkit_VERSION}")
  bsp_add_backend(cuda cuda/cuda_device.cpp)
  target_link_libraries(bsp_backend_cuda PRIVATE CUDA::cublas CUDA::cudart)
else()
  message(STATUS "bsp: building without the cuda back end")
endif()
