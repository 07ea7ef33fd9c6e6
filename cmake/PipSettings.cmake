# The defaults of a build by pip. What the user has stated stays.
set(TAMARACK_ENABLE_PYTHON ON CACHE BOOL "")
set(TAMARACK_ENABLE_MPI OFF CACHE BOOL "")
set(TAMARACK_ENABLE_NATIVE ON CACHE BOOL "")

# pip runs CMake directly. On Debian, this does first what bootstrap would, and takes the same settings.
find_program(TAMARACK_APT apt-get)
if(NOT TAMARACK_APT OR NOT EXISTS /etc/debian_version)
  return()
endif()

set(with_mpi 0)
if(TAMARACK_ENABLE_MPI)
  set(with_mpi 1)
endif()
execute_process(COMMAND bash -c "source cmake/builds.sh; pip_settings ${with_mpi}"
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE settings COMMAND_ERROR_IS_FATAL ANY)
while(settings MATCHES "^([A-Z_]+)=([^\n]*)\n(.*)")
  if(CMAKE_MATCH_1 STREQUAL "CMAKE_PREFIX_PATH")
    # pip has begun this list.
    list(APPEND CMAKE_PREFIX_PATH "${CMAKE_MATCH_2}")
  else()
    set(${CMAKE_MATCH_1} "${CMAKE_MATCH_2}" CACHE STRING "")
  endif()
  set(settings "${CMAKE_MATCH_3}")
endwhile()
