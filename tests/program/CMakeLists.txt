# The first python3 on the PATH may be a virtual environment that lacks these modules.
function(tamarack_python_has_modules result python)
  execute_process(COMMAND ${python} -c "import h5py, netCDF4, numpy, pytest, xdist" RESULT_VARIABLE failed
    OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(CMAKE_VERSION VERSION_LESS 3.25)
  find_program(TAMARACK_TEST_PYTHON python3 REQUIRED)
else()
  find_program(TAMARACK_TEST_PYTHON python3 VALIDATOR tamarack_python_has_modules REQUIRED)
endif()

add_library(tamarack_preload MODULE preload.c)
target_compile_definitions(tamarack_preload PRIVATE _GNU_SOURCE)
target_link_libraries(tamarack_preload PRIVATE ${CMAKE_DL_LIBS})
# It loads before the sanitizers' runtime, so it drops their flags. Its folder goes on the loader's search path.
set_target_properties(tamarack_preload PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Most of a run is its start, on one thread. So tests run side by side, and their idle threads sleep.
add_test(NAME program COMMAND ${TAMARACK_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider -n auto --maxprocesses 4
  ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST program PROPERTY ENVIRONMENT TAMARACK_PROGRAM=$<TARGET_FILE:tamarack_program>
  TAMARACK_PRELOAD=$<TARGET_FILE:tamarack_preload> OMP_WAIT_POLICY=passive)
if(Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)
  set_property(TEST program APPEND PROPERTY ENVIRONMENT TAMARACK_GPU=1)
endif()
if(TAMARACK_ENABLE_MPI)
  set_property(TEST program APPEND PROPERTY ENVIRONMENT TAMARACK_MPIRUN=${MPIEXEC_EXECUTABLE})
endif()
if(TAMARACK_ENABLE_FORTRAN)
  set_property(TEST program APPEND PROPERTY ENVIRONMENT TAMARACK_FORTRAN=1)
endif()
