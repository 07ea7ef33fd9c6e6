find_package(Kokkos 3.4 QUIET)
if(NOT Kokkos_FOUND)
  # Kokkos 4 does not offer itself for a request of 3.4.
  find_package(Kokkos REQUIRED)
endif()
find_package(KokkosKernels REQUIRED)
find_package(LAPACK REQUIRED)
find_package(fmt REQUIRED)
find_package(FastFloat REQUIRED)

find_path(TAMARACK_RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(TAMARACK_BOOST_MATH_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)
find_path(TAMARACK_CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(TAMARACK_CSV_LIBRARY csv REQUIRED)

if(TAMARACK_ENABLE_HDF5)
  set(HDF5_PREFER_PARALLEL ${TAMARACK_ENABLE_MPI})
  find_package(HDF5 REQUIRED COMPONENTS C)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
endif()

# A parallel HDF5's headers include MPI's.
if(TAMARACK_ENABLE_MPI OR HDF5_IS_PARALLEL)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
