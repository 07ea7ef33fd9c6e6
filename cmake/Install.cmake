include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Tamarack)

install(TARGETS tamarack EXPORT TamarackTargets)
install(EXPORT TamarackTargets NAMESPACE Tamarack:: DESTINATION ${package_dir})
install(DIRECTORY include/tamarack ${PROJECT_BINARY_DIR}/include/tamarack DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
configure_package_config_file(cmake/TamarackConfig.cmake.in TamarackConfig.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(TamarackConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/TamarackConfig.cmake ${PROJECT_BINARY_DIR}/TamarackConfigVersion.cmake
  DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
