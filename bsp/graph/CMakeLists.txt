bsp_add_library(bsp_graph graph app.cpp counted_formats.cpp edge_layout.cpp edge_parser.cpp edge_reader.cpp edge_store.cpp
  edge_table.cpp evidence.cpp ids.cpp input.cpp large_vector.cpp live_graph.cpp loader.cpp name_table.cpp named_lines.cpp
  numbering.cpp other_formats.cpp post.cpp results.cpp slots.cpp stored_arrays.cpp stored_graph.cpp topology.cpp
  traverse.cpp)
target_link_libraries(bsp_graph PUBLIC bsp::bsp)
bsp_batch_sources(bsp_graph)
bsp_optimise(stored_arrays.cpp traverse.cpp)

bsp_add_app(storegraph store_graph_main.cpp)
target_link_libraries(bsp_app_storegraph PRIVATE bsp::graph)
