foreach(app hello pi sort wordcount)
  bsp_add_app(${app} ${app}/${app}.cpp)
endforeach()

bsp_add_app(kmeans kmeans/kmeans.cpp)
target_link_libraries(bsp_app_kmeans PRIVATE bsp::kernels)
add_dependencies(bsp_app_kmeans bsp_backends)

add_subdirectory(matmul)
