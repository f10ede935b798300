# The formats and stores that the io library loads at first use. Each is built if its libraries are found.

add_custom_target(bsp_plugins)
set(absent "")

# bsp_add_plugin(NAME SOURCES... NEEDS TARGETS...)
macro(bsp_add_plugin name)
  cmake_parse_arguments(arg "" "" NEEDS ${ARGN})
  set(has_libraries TRUE)
  foreach(library IN LISTS arg_NEEDS)
    if(NOT TARGET ${library})
      set(has_libraries FALSE)
    endif()
  endforeach()
  if(has_libraries)
    add_library(bsp_plugin_${name} MODULE ${arg_UNPARSED_ARGUMENTS})
    set_target_properties(bsp_plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
    target_include_directories(bsp_plugin_${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(bsp_plugin_${name} PRIVATE bsp_io fmt::fmt ${arg_NEEDS})
    # Another copy of a static library in the process, as in a Python package, must not be mixed up with this one.
    target_link_options(bsp_plugin_${name} PRIVATE LINKER:--exclude-libs,ALL)
    bsp_batch_sources(bsp_plugin_${name})
    bsp_place(bsp_plugin_${name} lib/bsp/io)
    add_dependencies(bsp_plugins bsp_plugin_${name})
  else()
    list(APPEND absent ${name})
  endif()
endmacro()

pkg_check_modules(blosc QUIET IMPORTED_TARGET blosc)
pkg_check_modules(curl QUIET IMPORTED_TARGET libcurl>=7.85)
pkg_check_modules(deflate QUIET IMPORTED_TARGET libdeflate)
pkg_check_modules(hdf5 QUIET IMPORTED_TARGET hdf5>=1.10.5)
pkg_check_modules(zip QUIET IMPORTED_TARGET libzip)
include(${PROJECT_SOURCE_DIR}/cmake/Arrow.cmake)
find_package(aws-c-s3 CONFIG QUIET)

if(blosc_FOUND AND deflate_FOUND)
  add_library(bsp_tiles STATIC tiles.cpp)
  set_target_properties(bsp_tiles PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(bsp_tiles PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bsp_tiles PRIVATE bsp_io fmt::fmt Boost::headers PkgConfig::blosc PkgConfig::deflate
                                          PkgConfig::lz4 PkgConfig::zstd)
  bsp_optimise(tiles.cpp)
endif()

bsp_add_plugin(hdf5 hdf5/dataset.cpp hdf5/hdf5.cpp hdf5/layout.cpp hdf5/library.cpp hdf5/types.cpp
               NEEDS bsp_tiles PkgConfig::hdf5)
bsp_add_plugin(http http/http.cpp NEEDS PkgConfig::curl)
bsp_add_plugin(npz npz/archive.cpp npz/npz.cpp npz/sparse.cpp NEEDS PkgConfig::zip)
bsp_add_plugin(parquet parquet/columns.cpp parquet/leaf_reader.cpp parquet/lists.cpp parquet/parquet.cpp
               parquet/record_writer.cpp parquet/table.cpp parquet/text.cpp parquet/writer.cpp
               NEEDS bsp_arrow nlohmann_json::nlohmann_json)
bsp_add_plugin(s3 s3/client.cpp s3/s3.cpp s3/settings.cpp NEEDS AWS::aws-c-s3 pugixml::pugixml)
bsp_add_plugin(zarr zarr/metadata.cpp zarr/writer.cpp zarr/zarr.cpp
               NEEDS bsp_tiles PkgConfig::zstd nlohmann_json::nlohmann_json)

if(TARGET bsp_plugin_parquet)
  # The loop that checks the lengths of lists must be vectorised.
  target_compile_options(bsp_plugin_parquet PRIVATE -O3)
  if(SKBUILD)
    # In a wheel, Arrow is that of the pyarrow package beside bsp's.
    set_property(TARGET bsp_plugin_parquet APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../../../../pyarrow)
  endif()
endif()

if(absent)
  list(JOIN absent ", " absent)
  message(STATUS "bsp: building without these plugins, which scripts/plugins would add: ${absent}")
endif()
