bsp_add_library(bsp_core core convert.cpp element_type.cpp library.cpp thread_pool.cpp)
target_link_libraries(bsp_core PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
bsp_optimise(convert.cpp)
