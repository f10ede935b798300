# The Python package. In a build tree it lies in python/, where PYTHONPATH finds it. In a wheel the installed tree lies
# inside the package, as bsp/_tree.

# The Python on PATH is asked at every configuration, so that a build tree follows a change of environment.
if(NOT Python_EXECUTABLE)
  find_program(python_on_path python3 NO_CACHE)
  set(Python_EXECUTABLE ${python_on_path})
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(nanobind_folder)
  find_package(nanobind 3.1 CONFIG QUIET PATHS ${nanobind_folder} NO_DEFAULT_PATH)
  unset(nanobind_DIR CACHE)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs nanobind 3.1, and the headers of Python 3.11 or newer (python3-dev).")
  endif()
  message(STATUS "bsp: building without the Python package")
  return()
endif()

add_executable(bsp_python_master master/master.cpp)
set_target_properties(bsp_python_master PROPERTIES OUTPUT_NAME bsp-python-master)
target_link_libraries(bsp_python_master PRIVATE bsp::bsp bsp::kernels)
bsp_place(bsp_python_master libexec)

# With nanobind's core in a package of its own, one module serves every Python from 3.11 on.
nanobind_add_module(bsp_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN bsp
  BACKEND_MODULE nanobind_backend BACKEND_PYPI nanobind_backend STABLE_ABI_VERSION 3.11
  native/collectives.cpp native/files.cpp native/jobs.cpp native/memory.cpp native/messages.cpp native/module.cpp
  native/parcel.cpp native/peer_data.cpp native/session.cpp)
target_link_libraries(bsp_python PRIVATE bsp::bsp bsp::kernels)
bsp_batch_sources(bsp_python)
set_target_properties(bsp_python PROPERTIES
  OUTPUT_NAME _native UNITY_BUILD_BATCH_SIZE 5
  INSTALL_RPATH $ORIGIN/_tree/lib INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

if(SKBUILD)
  install(TARGETS bsp_python DESTINATION ${SKBUILD_PLATLIB_DIR}/bsp)
  return()
endif()
set(package ${CMAKE_CURRENT_BINARY_DIR}/bsp)
set_target_properties(bsp_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/_tree)
foreach(folder bin lib libexec)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${folder} ${package}/_tree/${folder} SYMBOLIC)
endforeach()
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/bsp bsp/*.py bsp/*.pyi bsp/py.typed)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/bsp/${source} ${package}/${source} SYMBOLIC)
endforeach()
