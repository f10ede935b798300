find_package(GTest REQUIRED)
include(GoogleTest)

# Each suite is one program. Test code is built unoptimised, which halves its build time; the libraries are not.
function(bsp_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_compile_options(${name}_test PRIVATE -O0 -Wp,-U_FORTIFY_SOURCE)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name}_test PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  target_link_libraries(${name}_test PRIVATE bsp::testing GTest::gmock ${arg_LIBRARIES})
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${name})
endfunction()

bsp_add_suite(io SOURCES
  core/thread_pool_test.cpp io/corpus_test.cpp io/element_types_test.cpp io/files_test.cpp io/matrix_writer_test.cpp
  io/rows_test.cpp)
find_package(rapidcheck QUIET)
if(TARGET rapidcheck)
  bsp_add_suite(properties SOURCES io/properties_test.cpp LIBRARIES rapidcheck)
else()
  add_test(NAME Property.NeedsRapidCheck COMMAND sh -c "exit 77")
  set_tests_properties(Property.NeedsRapidCheck PROPERTIES SKIP_RETURN_CODE 77)
endif()
bsp_add_suite(bsp SOURCES
  bsp/codec_test.cpp bsp/collectives_test.cpp bsp/config_test.cpp bsp/element_types_test.cpp bsp/faults_test.cpp
  bsp/groups_test.cpp bsp/inputs_test.cpp bsp/keys_test.cpp bsp/lending_test.cpp bsp/lifecycle_test.cpp
  bsp/messages_test.cpp bsp/outputs_test.cpp bsp/recovery_test.cpp bsp/security_test.cpp bsp/spilling_test.cpp
  bsp/start_test.cpp bsp/testing_test.cpp bsp/transport_test.cpp
  LIBRARIES PkgConfig::zmq)
bsp_add_suite(graph SOURCES bsp/graph_changes_test.cpp bsp/graph_test.cpp LIBRARIES bsp::graph)

bsp_add_suite(kernels
  SOURCES kernels/cpu_gemm_test.cpp kernels/gemm_test.cpp kernels/openblas_test.cpp kernels/pipeline_test.cpp
          kernels/search_test.cpp kernels/select_test.cpp ${PROJECT_SOURCE_DIR}/kernels/cpu/openblas.cpp
  LIBRARIES bsp::kernels PkgConfig::openblas)
if(BSP_HAS_CUDA)
  target_sources(kernels_test PRIVATE kernels/cuda_guard_test.cpp)
  target_link_libraries(kernels_test PRIVATE bsp_tiled)
endif()
# SIMDe imitates AVX-512, so that the screens for VNNI can be tested on any processor.
find_path(BSP_SIMDE simde/x86/avx512/dpbusd.h)
if(BSP_SIMDE)
  target_sources(kernels_test PRIVATE kernels/imitated_vnni.cpp)
  target_compile_definitions(kernels_test PRIVATE HAS_SIMDE)
  set_source_files_properties(kernels/imitated_vnni.cpp PROPERTIES COMPILE_OPTIONS "-O1;-Wno-psabi")
endif()
# CUDA kernels on the CPU. They switch fibres millions of times, so this suite is optimised.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
bsp_add_suite(shim SOURCES kernels/shim.cpp kernels/shim_search_test.cpp kernels/shim_test.cpp
              LIBRARIES bsp::kernels Boost::context)
target_compile_options(shim_test PRIVATE -O1 -ffp-contract=off -Wno-unknown-pragmas -fno-sanitize=address)

bsp_add_suite(matmul SOURCES apps/matmul_test.cpp LIBRARIES bsp_matmul)
bsp_add_suite(linalg SOURCES linalg/checks_test.cpp linalg/library_test.cpp LIBRARIES bsp::linalg)

foreach(suite bsp io kernels linalg)
  bsp_batch_sources(${suite}_test)
endforeach()
set_source_files_properties(${PROJECT_SOURCE_DIR}/kernels/cpu/openblas.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Stands in for NVIDIA's driver, so that the choice of a back end can be tested on any machine.
add_library(mock_driver MODULE kernels/mock_driver.cpp)
set_target_properties(mock_driver PROPERTIES PREFIX "" OUTPUT_NAME libcuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY mock)
add_library(mock_management MODULE kernels/mock_management.cpp)
set_target_properties(mock_management PROPERTIES
  PREFIX "" OUTPUT_NAME libnvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY mock)

# Programs for tests/programs.
foreach(program every_collective nested_job two_runs)
  add_executable(${program} programs/${program}.cpp)
  target_link_libraries(${program} PRIVATE bsp::bsp)
endforeach()
add_library(power_cut MODULE programs/power_cut.cpp)
set_target_properties(power_cut PROPERTIES PREFIX "")
target_link_libraries(power_cut PRIVATE ${CMAKE_DL_LIBS})

add_library(tampering MODULE programs/tampering.cpp)
set_target_properties(tampering PROPERTIES PREFIX "")
target_link_libraries(tampering PRIVATE PkgConfig::zmq ${CMAKE_DL_LIBS})

add_subdirectory(bench)
add_subdirectory(fuzz)

# What scripts/bundle adds to an installation.
set(for_the_bundle COMPONENT gpu_check EXCLUDE_FROM_ALL)
set_target_properties(kernels_test bench_gemm PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS kernels_test bench_gemm DESTINATION libexec ${for_the_bundle})
install(FILES bench/cupy_matmul.py bench/torch_search.py DESTINATION libexec ${for_the_bundle})
install(PROGRAMS ${PROJECT_SOURCE_DIR}/scripts/gpu-check DESTINATION scripts ${for_the_bundle})
