cmake_minimum_required(VERSION 3.22)
project(Ensemble LANGUAGES Fortran CXX)

if(NOT TARGET Tamarack::tamarack)
  find_package(Tamarack 0.1 REQUIRED)
endif()
find_package(MPI REQUIRED COMPONENTS Fortran)
add_executable(ensemble ensemble.f90)
target_link_libraries(ensemble PRIVATE Tamarack::tamarack MPI::MPI_Fortran)
