# Nothing links to the back ends, so whatever links bsp::kernels in this build depends on them through this target.
add_custom_target(bsp_backends)
add_library(bsp_kernels_with_backends INTERFACE)
target_link_libraries(bsp_kernels_with_backends INTERFACE bsp_kernels)
add_dependencies(bsp_kernels_with_backends bsp_backends)
add_library(bsp::kernels ALIAS bsp_kernels_with_backends)

bsp_add_library(bsp_kernels kernels
  device.cpp lapack.cpp module.cpp result.cpp select.cpp cuda/driver.cpp cuda/management.cpp search/card_searcher.cpp
  streaming/blocking.cpp streaming/pipeline.cpp streaming/staging.cpp streaming/streamed_device.cpp)
target_link_libraries(bsp_kernels PUBLIC bsp::core PRIVATE fmt::fmt Threads::Threads)
bsp_batch_sources(bsp_kernels)
bsp_optimise(result.cpp)

# A key must have the same bits everywhere, so the compiler may not fuse operations of its own accord.
set(searching search/cpu_searcher.cpp search/frame.cpp search/lists.cpp search/loaded_rows.cpp search/portable.cpp
              search/scanner.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  list(APPEND searching search/avx2.cpp search/avx512_vnni.cpp)
  bsp_optimise(search/avx2.cpp FLAGS -mavx2 -mfma)
  bsp_optimise(search/avx512_vnni.cpp FLAGS -mavx512f -mavx512vnni)
endif()
bsp_optimise(${searching} FLAGS -ffp-contract=off -fno-math-errno)
target_sources(bsp_kernels PRIVATE ${searching})

bsp_add_backend(cpu cpu/blas_gemm.cpp cpu/block_products.cpp cpu/cpu_device.cpp cpu/packed_gemm.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_sources(bsp_backend_cpu PRIVATE cpu/avx2.cpp cpu/avx512.cpp)
  bsp_optimise(cpu/avx2.cpp FLAGS -mavx2 -mfma)
  bsp_optimise(cpu/avx512.cpp FLAGS -mavx512f -mfma)
endif()
bsp_add_backend(blas cpu/blas_module.cpp cpu/openblas.cpp)
target_link_libraries(bsp_backend_blas PRIVATE PkgConfig::openblas)

if(BSP_HAS_CUDA)
  add_library(bsp_tiled OBJECT cuda/search.cu cuda/tiled.cu cuda/transfer.cu)
  set_source_files_properties(cuda/search.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
  set_target_properties(bsp_tiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(bsp_tiled PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bsp_tiled PUBLIC CUDA::cudart_static)

  bsp_add_backend(cuda cuda/cuda_gpu.cpp)
  target_link_libraries(bsp_backend_cuda PRIVATE bsp_tiled CUDA::cublas)
  if(SKBUILD)
    # NVIDIA's wheel puts cuBLAS beside the package bsp, in whose _tree/lib/bsp this module lies.
    set_property(TARGET bsp_backend_cuda APPEND PROPERTY INSTALL_RPATH
                 $ORIGIN/../../../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib $ORIGIN/../../../../nvidia/cublas/lib)
  endif()
endif()

if(BSP_HAS_OPENMP)
  bsp_add_backend(openmp openmp/openmp_gpu.cpp openmp/tiled.cpp)
  target_compile_options(bsp_backend_openmp PRIVATE ${BSP_OPENMP_FLAGS})
  target_link_options(bsp_backend_openmp PRIVATE ${BSP_OPENMP_FLAGS})
  if(BSP_OPENMP_OFFLOADS)
    target_compile_definitions(bsp_backend_openmp PRIVATE BSP_OFFLOADS)
  endif()
endif()
