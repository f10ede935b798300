# These hold the loops over whole inputs.
set(vectorised loops.cpp rows.cpp product/operand.cpp product/passes.cpp solvers/cg.cpp statistics/moments.cpp statistics/scores.cpp)
bsp_add_library(bsp_linalg linalg ${vectorised}
  context.cpp sink.cpp summary.cpp
  nearest/cluster_check.cpp nearest/kmeans.cpp nearest/knn.cpp nearest/neighbour_check.cpp nearest/seeding.cpp
  product/forecast.cpp product/inherited.cpp product/matmul.cpp product/plan.cpp product/share.cpp product/supply.cpp product/tiling.cpp
  product/tolerance.cpp product/verifier.cpp
  solvers/lstsq.cpp solvers/shortest.cpp solvers/sparse.cpp solvers/triangle.cpp
  statistics/gram.cpp statistics/lanczos.cpp statistics/pca.cpp)
target_link_libraries(bsp_linalg PUBLIC bsp::bsp bsp_kernels)
add_dependencies(bsp_linalg bsp_backends)
bsp_batch_sources(bsp_linalg)
bsp_optimise(${vectorised} FLAGS -ffp-contract=fast -fopenmp-simd)
