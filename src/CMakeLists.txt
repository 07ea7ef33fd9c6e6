set(folders core cluster formula data time shard families terms series design passes solve solve/dense solve/iterative smoothing
  adapt model forecast fit explain checkpoint evaluate io io/csv api/cpp api/c)
if(TAMARACK_ENABLE_HDF5)
  list(APPEND folders io/hdf5 store report jobs)
endif()

set(TAMARACK_HAS_MPI ${TAMARACK_ENABLE_MPI})
set(TAMARACK_HAS_HDF5 ${TAMARACK_ENABLE_HDF5})
configure_file(${PROJECT_SOURCE_DIR}/cmake/config.h.in ${PROJECT_BINARY_DIR}/include/tamarack/config.h)

add_library(tamarack ${TAMARACK_DEVICE_STAND_IN})
tamarack_add_folders(tamarack ${folders})
add_library(Tamarack::tamarack ALIAS tamarack)
set_target_properties(tamarack PROPERTIES DEFINE_SYMBOL ""
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_features(tamarack PUBLIC cxx_std_17)
target_include_directories(tamarack PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(tamarack SYSTEM PRIVATE
  ${TAMARACK_RANDOM123_INCLUDE_DIR} ${TAMARACK_BOOST_MATH_INCLUDE_DIR} ${TAMARACK_CSV_INCLUDE_DIR})

# An installed copy names these libraries by their paths, so that its users link the very ones that it was built with.
target_link_libraries(tamarack PUBLIC Kokkos::kokkos PRIVATE
  $<BUILD_INTERFACE:tamarack_options> $<BUILD_INTERFACE:FastFloat::fast_float>
  Kokkos::kokkoskernels fmt::fmt absl::time ZLIB::ZLIB ${LAPACK_LIBRARIES} ${TAMARACK_CSV_LIBRARY})
if(TARGET MPI::MPI_CXX)
  target_link_libraries(tamarack PUBLIC MPI::MPI_CXX)
endif()
if(TAMARACK_ENABLE_HDF5)
  target_link_libraries(tamarack PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> 
    ${HDF5_HL_LIBRARIES} ${HDF5_C_LIBRARIES} ${CMAKE_DL_LIBS})
  file(REAL_PATH ${TAMARACK_NETCDF_LIBRARY} netcdf_library)
  if(SKBUILD)
    # See api/python/CMakeLists.txt.
    set(netcdf_library $ORIGIN/libtamarack_netcdf.so)
  endif()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/netcdf_library.h.in ${PROJECT_BINARY_DIR}/include/netcdf_library.h)
endif()
if(TARGET CUDA::cusolver AND TARGET CUDA::cublas)
  target_compile_definitions(tamarack_options INTERFACE TAMARACK_ENABLE_CUBLAS)
  target_link_libraries(tamarack PRIVATE CUDA::cublas CUDA::cusolver)
elseif(TARGET roc::rocsolver AND TARGET roc::rocblas)
  target_compile_definitions(tamarack_options INTERFACE TAMARACK_ENABLE_ROCBLAS)
  target_link_libraries(tamarack PRIVATE roc::rocblas roc::rocsolver)
endif()

if(TAMARACK_ENABLE_FORTRAN)
  set(modules ${PROJECT_BINARY_DIR}/include/tamarack/fortran)
  file(MAKE_DIRECTORY ${modules})
  include(${PROJECT_SOURCE_DIR}/cmake/FortranInterfaces.cmake)
  tamarack_write_fortran_interfaces(${PROJECT_SOURCE_DIR}/include/tamarack/tamarack.h tamarack_interfaces.inc)
  set_source_files_properties(api/fortran/tamarack_c.F90 PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}
    OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/tamarack_interfaces.inc)
  target_sources(tamarack PRIVATE api/fortran/tamarack_c.F90 api/fortran/tamarack.F90)
  set_target_properties(tamarack PROPERTIES Fortran_MODULE_DIRECTORY ${modules})
  target_include_directories(tamarack PUBLIC
    $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tamarack/fortran>)
  # The module takes only a type from mpi_f08, so it needs none of its libraries.
  set_source_files_properties(api/fortran/tamarack.F90 PROPERTIES
    COMPILE_DEFINITIONS WITH_MPI=$<BOOL:${TAMARACK_ENABLE_MPI}>
    INCLUDE_DIRECTORIES "${MPI_Fortran_INCLUDE_DIRS};${MPI_Fortran_MODULE_DIR}")
endif()
