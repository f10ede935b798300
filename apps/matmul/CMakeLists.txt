# All but main is a library, so that tests can run the app on a device that makes mistakes.
add_library(bsp_matmul STATIC forecast.cpp inputs.cpp matmul.cpp plan.cpp share.cpp summary.cpp tiling.cpp verifier.cpp)
target_link_libraries(bsp_matmul PUBLIC bsp::bsp bsp::kernels)
add_dependencies(bsp_matmul bsp_backends)
set_source_files_properties(verifier.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)

bsp_add_app(matmul main.cpp)
target_link_libraries(bsp_app_matmul PRIVATE bsp_matmul)
