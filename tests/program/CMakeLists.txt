# The first python3 on the PATH may be a virtual environment that lacks these modules.
function(tamarack_python_has_modules result python)
  execute_process(COMMAND ${python} -c "import h5py, numpy, pytest" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(CMAKE_VERSION VERSION_LESS 3.25)
  find_program(TAMARACK_TEST_PYTHON python3 REQUIRED)
else()
  find_program(TAMARACK_TEST_PYTHON python3 VALIDATOR tamarack_python_has_modules REQUIRED)
endif()

add_test(NAME program COMMAND ${TAMARACK_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST program PROPERTY ENVIRONMENT TAMARACK_PROGRAM=$<TARGET_FILE:tamarack_program>)
if(TAMARACK_ENABLE_MPI)
  set_property(TEST program APPEND PROPERTY ENVIRONMENT TAMARACK_MPIRUN=${MPIEXEC_EXECUTABLE})
endif()
