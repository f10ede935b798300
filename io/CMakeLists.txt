bsp_add_library(bsp_io io
  atomic_file.cpp atomic_folder.cpp checksum.cpp coverage.cpp dense_file.cpp file.cpp file_set.cpp flusher.cpp
  format.cpp generate.cpp generate_graph.cpp input_files.cpp leftover.cpp loader.cpp mapped_file.cpp mapping.cpp
  matrix.cpp matrix_target.cpp matrix_writer.cpp memory_file.cpp on_demand.cpp options.cpp parallel.cpp plugin.cpp
  prefetcher.cpp reclaim.cpp shared_chunks.cpp stacked.cpp storage.cpp stored_records.cpp widened.cpp workers.cpp
  arrays/array_file.cpp arrays/safetensors.cpp arrays/vecs.cpp
  compression/codec.cpp compression/framed.cpp compression/gunzip.cpp compression/streams.cpp
  npy/header.cpp npy/npy.cpp
  rows/blocks.cpp rows/container.cpp rows/dense.cpp rows/graph.cpp rows/records.cpp rows/rows.cpp
  seq/container.cpp seq/crc_file.cpp seq/matrix.cpp seq/sequence_file.cpp seq/vectors.cpp seq/writables.cpp
  seq/writer.cpp
  store/file_upload.cpp store/location.cpp store/mirror.cpp store/store.cpp store/upload.cpp
  text/chunks.cpp text/columns.cpp text/delimited.cpp text/dialect.cpp text/fields.cpp text/foreign_formats.cpp
  text/headings.cpp text/libsvm.cpp text/lines.cpp text/market.cpp text/market_header.cpp text/market_sparse.cpp
  text/number.cpp text/octave.cpp text/sample.cpp text/table.cpp)
target_link_libraries(bsp_io PUBLIC bsp::core PRIVATE
  fmt::fmt PkgConfig::xxhash ZLIB::ZLIB BZip2::BZip2 PkgConfig::zstd PkgConfig::lz4 Snappy::snappy
  nlohmann_json::nlohmann_json Threads::Threads)
bsp_batch_sources(bsp_io)

# Debian's xxHash can choose AVX2 or AVX-512 at run time, through a header that other builds lack.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::xxhash)
check_cxx_symbol_exists(XXH3_64bits_dispatch xxh_x86dispatch.h BSP_XXHASH_DISPATCH)
if(BSP_XXHASH_DISPATCH)
  set_source_files_properties(checksum.cpp PROPERTIES COMPILE_DEFINITIONS BSP_XXHASH_DISPATCH)
endif()

add_subdirectory(plugins)
