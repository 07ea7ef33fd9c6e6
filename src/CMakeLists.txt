set(folders core cluster formula table shard effects design solve tune model io bindings)
if(TAMARACK_ENABLE_HDF5)
  list(APPEND folders report workflow)
endif()
list(TRANSFORM folders APPEND /*.cpp)
file(GLOB sources CONFIGURE_DEPENDS ${folders})
if(NOT TAMARACK_ENABLE_HDF5)
  list(FILTER sources EXCLUDE REGEX "/io/hdf5_[^/]*$")
endif()

set(TAMARACK_HAS_MPI ${TAMARACK_ENABLE_MPI})
set(TAMARACK_HAS_HDF5 ${TAMARACK_ENABLE_HDF5})
configure_file(${PROJECT_SOURCE_DIR}/cmake/config.h.in ${PROJECT_BINARY_DIR}/include/tamarack/config.h)

add_library(tamarack ${sources})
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
  Kokkos::kokkoskernels fmt::fmt ${LAPACK_LIBRARIES} ${TAMARACK_CSV_LIBRARY})
if(TARGET MPI::MPI_CXX)
  target_link_libraries(tamarack PUBLIC MPI::MPI_CXX)
endif()
if(TAMARACK_ENABLE_HDF5)
  target_link_libraries(tamarack PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> 
    ${HDF5_HL_LIBRARIES} ${HDF5_C_LIBRARIES})
endif()
if(TARGET CUDA::cusolver AND TARGET CUDA::cublas)
  set_property(SOURCE core/device_blas.cpp PROPERTY COMPILE_DEFINITIONS TAMARACK_ENABLE_CUBLAS)
  target_link_libraries(tamarack PRIVATE CUDA::cublas CUDA::cusolver)
endif()

if(TAMARACK_ENABLE_FORTRAN)
  set(modules ${PROJECT_BINARY_DIR}/include/tamarack/fortran)
  file(MAKE_DIRECTORY ${modules})
  target_sources(tamarack PRIVATE bindings/tamarack_c.F90 bindings/tamarack.F90)
  set_target_properties(tamarack PROPERTIES Fortran_MODULE_DIRECTORY ${modules})
  target_include_directories(tamarack PUBLIC
    $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tamarack/fortran>)
  # The module takes only a type from mpi_f08, so it needs none of its libraries.
  set_source_files_properties(bindings/tamarack.F90 PROPERTIES
    COMPILE_DEFINITIONS WITH_MPI=$<BOOL:${TAMARACK_ENABLE_MPI}>
    INCLUDE_DIRECTORIES "${MPI_Fortran_INCLUDE_DIRS};${MPI_Fortran_MODULE_DIR}")
endif()
