foreach(app hello pi probe sort wordcount)
  bsp_add_app(${app} ${app}/${app}.cpp)
endforeach()

foreach(app bfs pagerank spmv sssp wcc)
  bsp_add_app(${app} ${app}/${app}.cpp)
  target_link_libraries(bsp_app_${app} PRIVATE bsp::graph)
endforeach()

add_library(bsp_linalg_app STATIC common/linalg_app.cpp)
target_link_libraries(bsp_linalg_app PUBLIC bsp::linalg)
foreach(app cg gram kmeans knn lstsq pca)
  bsp_add_app(${app} ${app}/${app}.cpp)
  target_link_libraries(bsp_app_${app} PRIVATE bsp_linalg_app)
endforeach()

target_sources(bsp_app_cg PRIVATE cg/poisson.cpp)
if(BSP_HAS_CUDA)
  target_sources(bsp_app_cg PRIVATE cg/sweep.cu)
  target_compile_definitions(bsp_app_cg PRIVATE CG_HAS_CUDA)
endif()

add_subdirectory(matmul)
