# libFuzzer targets, for Clang and the fuzz preset. scripts/fuzz runs them.
function(bsp_add_fuzzer name source library)
  add_executable(fuzz_${name} ${source})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(fuzz_${name} PRIVATE FUZZED="${name}")
  target_link_libraries(fuzz_${name} PRIVATE ${library})
  if(BSP_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    # The lint still needs to know how each source is compiled.
    set_target_properties(fuzz_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

foreach(format csv mtx npy rows seq)
  bsp_add_fuzzer(${format} files.cpp bsp::io)
endforeach()
bsp_add_fuzzer(checkpoint checkpoint.cpp bsp::bsp)
bsp_add_fuzzer(wire wire.cpp bsp::bsp)
