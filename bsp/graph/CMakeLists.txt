bsp_add_library(bsp_graph graph edge_layout.cpp edge_parser.cpp edge_reader.cpp edge_table.cpp input.cpp other_formats.cpp shard.cpp)
target_link_libraries(bsp_graph PUBLIC bsp::bsp)
bsp_batch_sources(bsp_graph)
