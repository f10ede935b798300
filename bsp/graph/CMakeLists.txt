bsp_add_library(bsp_graph graph edge_parser.cpp edge_reader.cpp input.cpp shard.cpp)
target_link_libraries(bsp_graph PUBLIC bsp::bsp)
