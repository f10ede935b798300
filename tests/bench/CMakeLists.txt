add_executable(bench_messages messages.cpp)
target_link_libraries(bench_messages PRIVATE bsp::bsp)

add_executable(bench_empty empty.cpp)
target_link_libraries(bench_empty PRIVATE bsp::bsp)

add_executable(bench_start start.cpp)
target_link_libraries(bench_start PRIVATE bsp::bsp)

add_executable(bench_gemm gemm.cpp)
target_link_libraries(bench_gemm PRIVATE bsp::kernels)

add_executable(bench_cpu_gemm cpu_gemm.cpp)
target_link_libraries(bench_cpu_gemm PRIVATE bsp::kernels)

add_executable(bench_scan scan.cpp)
target_include_directories(bench_scan PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(bench_scan PRIVATE -O3)
target_link_libraries(bench_scan PRIVATE bsp::io)

add_executable(bench_superstep superstep.cpp)
target_compile_options(bench_superstep PRIVATE -O3)
target_link_libraries(bench_superstep PRIVATE bsp::bsp)

add_executable(bench_collective collective.cpp)
target_link_libraries(bench_collective PRIVATE bsp::bsp)

add_executable(bench_superstep_zmq superstep_zmq.cpp)
target_link_libraries(bench_superstep_zmq PRIVATE PkgConfig::zmq)

add_executable(bench_graph_loops graph_loops.cpp)
target_include_directories(bench_graph_loops PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(bench_graph_loops PRIVATE -O3)
target_link_libraries(bench_graph_loops PRIVATE bsp::graph)
