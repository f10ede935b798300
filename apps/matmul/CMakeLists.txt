# All but main is a library, so that tests can run the app on a device that makes mistakes.
add_library(bsp_matmul STATIC
  forecast.cpp inherited.cpp inputs.cpp matmul.cpp passes.cpp plan.cpp share.cpp summary.cpp tiling.cpp tolerance.cpp
  verifier.cpp)
target_link_libraries(bsp_matmul PUBLIC bsp::bsp bsp::kernels)
bsp_batch_sources(bsp_matmul)
bsp_optimise(passes.cpp FLAGS -ffp-contract=fast)

bsp_add_app(matmul main.cpp)
target_link_libraries(bsp_app_matmul PRIVATE bsp_matmul)
