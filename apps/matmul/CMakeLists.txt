# All but main is a library, so that tests can run the app on a device that makes mistakes.
add_library(bsp_matmul STATIC inputs.cpp matmul.cpp summary.cpp)
target_link_libraries(bsp_matmul PUBLIC bsp::linalg)
bsp_batch_sources(bsp_matmul)

bsp_add_app(matmul main.cpp)
target_link_libraries(bsp_app_matmul PRIVATE bsp_matmul)
