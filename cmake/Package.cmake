# Data files, find_package(bsp), and CPack's packages. Both the build tree and an installed one serve find_package.

foreach(data conf bsp/cli/templates bsp/master/pages bsp/shipping/scripts)
  get_filename_component(name ${data} NAME)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/bsp)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${data} ${PROJECT_BINARY_DIR}/share/bsp/${name} SYMBOLIC)
  install(DIRECTORY ${data} DESTINATION share/bsp PATTERN bsp-site.xml EXCLUDE)
endforeach()
# Installing again must not undo a site's settings.
install(CODE "
  if(NOT EXISTS \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/bsp/conf/bsp-site.xml\")
    file(INSTALL \"${PROJECT_SOURCE_DIR}/conf/bsp-site.xml\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/share/bsp/conf\")
  endif()")
install(DIRECTORY docs DESTINATION share/doc/bsp)
install(FILES README.md DESTINATION share/doc/bsp)

include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/bsp)
configure_file(cmake/bspConfig.cmake ${package_dir}/bspConfig.cmake COPYONLY)
write_basic_package_version_file(${package_dir}/bspConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/${package_dir}/bspConfig.cmake
              ${PROJECT_BINARY_DIR}/${package_dir}/bspConfigVersion.cmake DESTINATION ${package_dir})
set(exports bspTargets)
if(TARGET bsp_testing)
  list(APPEND exports bspTestingTargets)
endif()
foreach(set IN LISTS exports)
  export(EXPORT ${set} NAMESPACE bsp:: FILE ${package_dir}/${set}.cmake)
  install(EXPORT ${set} NAMESPACE bsp:: DESTINATION ${package_dir})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The bsp maintainers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  # CUDA's libraries are left out on purpose: its back end is loaded only on a machine that has a card.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libstdc++6 (>= 12), libzmq5, libssl3, libxxhash0, libpugixml1v5, libopenblas0, libgomp1, libfmt-dev"
      "zlib1g, libbz2-1.0, libzstd1, liblz4-1, libsnappy1v5, libblosc1, libdeflate0, libzip4"
      "libboost-program-options${Boost_VERSION}")
  list(JOIN CPACK_DEBIAN_PACKAGE_DEPENDS ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, cmake, make, libgtest-dev, libhdf5-103-1, libcurl4")
  file(WRITE ${PROJECT_BINARY_DIR}/conffiles "/usr/share/bsp/conf/bsp-site.xml\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/conffiles)
  include(CPack)
endif()
