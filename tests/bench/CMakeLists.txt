add_executable(bench_messages messages.cpp)
target_link_libraries(bench_messages PRIVATE bsp::bsp)

add_executable(bench_empty empty.cpp)
target_link_libraries(bench_empty PRIVATE bsp::bsp)

add_executable(bench_gemm gemm.cpp)
target_link_libraries(bench_gemm PRIVATE bsp::kernels)
