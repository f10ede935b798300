add_executable(bsp_submit submit.cpp)
set_target_properties(bsp_submit PROPERTIES OUTPUT_NAME bsp-submit)
target_compile_definitions(bsp_submit PRIVATE BSP_VERSION="${PROJECT_VERSION}")
target_include_directories(bsp_submit PRIVATE ${PROJECT_SOURCE_DIR})
bsp_place(bsp_submit bin)

add_executable(bsp_cli main.cpp bench_io.cpp conf.cpp devices.cpp graph_store.cpp inspect.cpp job.cpp new.cpp
  stored_text.cpp write_matrix.cpp)
set_target_properties(bsp_cli PROPERTIES OUTPUT_NAME bsp)
target_include_directories(bsp_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bsp_cli PRIVATE bsp::bsp bsp::graph bsp::kernels nlohmann_json::nlohmann_json)
bsp_batch_sources(bsp_cli)
bsp_place(bsp_cli bin)
