# Makes the target bsp_arrow if Apache Arrow and its Parquet library are found. Debian has neither, so they come from
# Arrow's own package for Python, or else from an installation that CMake knows.

if(Python_EXECUTABLE)
  set(arrow_python ${Python_EXECUTABLE})
else()
  find_program(arrow_python python3 NO_CACHE)
endif()
execute_process(
  COMMAND ${arrow_python} -c "import importlib.util as u; print(u.find_spec('pyarrow').submodule_search_locations[0])"
  OUTPUT_VARIABLE pyarrow OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(pyarrow)
  # The package has no links without a version.
  file(GLOB arrow_libraries ${pyarrow}/libparquet.so.2[7-9]00 ${pyarrow}/libarrow.so.2[7-9]00)
endif()

if(arrow_libraries)
  add_library(bsp_arrow INTERFACE IMPORTED)
  target_include_directories(bsp_arrow INTERFACE ${pyarrow}/include)
  target_link_libraries(bsp_arrow INTERFACE ${arrow_libraries})
else()
  find_package(Parquet CONFIG QUIET)
  if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL 27)
    add_library(bsp_arrow INTERFACE IMPORTED)
    target_link_libraries(bsp_arrow INTERFACE Parquet::parquet_shared)
  endif()
endif()
