# The kinds of target in this project. The build tree has the layout of an installed one (bin, lib, libexec, share),
# so programs find their libraries, back ends, apps and configuration the same way in both.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

find_program(BSP_CCACHE ccache)
if(BSP_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The setting spares a run of the preprocessor for each file.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1 ${BSP_CCACHE})
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-sign-conversion>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers;-fno-semantic-interposition>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 warns falsely about std::string concatenation (its bug 105329).
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(BSP_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()
if(BSP_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${BSP_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=${BSP_SANITIZE})
endif()
add_link_options(LINKER:--as-needed LINKER:--build-id)

# Vectorises the loops in these sources, in every type of build. Further compiler flags follow FLAGS.
function(bsp_optimise)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" FLAGS)
  set_property(SOURCE ${arg_UNPARSED_ARGUMENTS} APPEND PROPERTY COMPILE_OPTIONS -O3 ${arg_FLAGS})
endfunction()

# Compiles a target's sources several to a translation unit. Most of a small file's time goes into the headers and the
# templates that it shares with its neighbours. Two such files must not give one name to different things, even in an
# anonymous namespace.
function(bsp_batch_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

# Builds `target` into `directory` of the tree, and installs it there.
function(bsp_place target directory)
  file(RELATIVE_PATH to_lib /${directory} /lib)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory}
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory}
    EXCLUDE_FROM_ALL OFF
    INSTALL_RPATH $ORIGIN/${to_lib}
    INSTALL_RPATH_USE_LINK_PATH ON
    # CMake would pad the build tree's path with an empty entry, which the loader takes for the current folder.
    BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} ${ARGN} DESTINATION ${directory})
endfunction()

# A library that users link as bsp::<alias>. Its public headers lie in include/ beside its sources.
function(bsp_add_library target alias)
  cmake_parse_arguments(PARSE_ARGV 2 arg STATIC EXPORT "")
  if(NOT arg_EXPORT)
    set(arg_EXPORT bspTargets)
  endif()
  if(arg_STATIC)
    add_library(${target} STATIC ${arg_UNPARSED_ARGUMENTS})
  else()
    add_library(${target} SHARED ${arg_UNPARSED_ARGUMENTS})
    target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
  endif()
  if(NOT TARGET bsp::${alias})
    add_library(bsp::${alias} ALIAS ${target})
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${alias})
  if(NOT SKBUILD) # A wheel has no links, so it would hold three copies of each library.
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION}
                                               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    PRIVATE ${PROJECT_SOURCE_DIR})
  bsp_place(${target} lib EXPORT ${arg_EXPORT})
  install(DIRECTORY include/ DESTINATION include)
endfunction()

# A back end, which the kernels library loads at first use.
function(bsp_add_backend name)
  add_library(bsp_backend_${name} MODULE ${ARGN})
  set_target_properties(bsp_backend_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_include_directories(bsp_backend_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bsp_backend_${name} PRIVATE bsp_kernels fmt::fmt)
  bsp_place(bsp_backend_${name} lib/bsp)
  add_dependencies(bsp_backends bsp_backend_${name})
endfunction()

# A shipped app. It sees public headers only.
function(bsp_add_app name)
  add_executable(bsp_app_${name} ${ARGN})
  set_target_properties(bsp_app_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bsp_app_${name} PRIVATE bsp::bsp)
  bsp_place(bsp_app_${name} libexec/bsp)
endfunction()
