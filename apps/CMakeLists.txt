add_executable(tamarack_program)
tamarack_add_folders(tamarack_program tamarack)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# CMake would pad a build-only path with empty entries, each of which makes the loader search the current folder.
set_target_properties(tamarack_program PROPERTIES BUILD_WITH_INSTALL_RPATH ON
  OUTPUT_NAME tamarack INSTALL_RPATH "$ORIGIN/${libraries}" INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(tamarack_program PRIVATE tamarack tamarack_flags CLI11::CLI11)

# Loading these, and the thirty libraries behind HDF5's network driver, takes as long as a small fit.
if(TAMARACK_ENABLE_QUICK_START AND NOT BUILD_SHARED_LIBS)
  tamarack_link_archives(tamarack_program "hdf5|openblas")
  foreach(part time time_zone int128)
    get_target_property(shared absl::${part} LOCATION)
    string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${shared})
    if(EXISTS ${archive})
      target_link_libraries(tamarack_program PRIVATE ${archive})
    endif()
  endforeach()
endif()
install(TARGETS tamarack_program RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})

if(TAMARACK_ENABLE_TESTS)
  add_subdirectory(examples/cpp)
  add_subdirectory(examples/c)
  if(TAMARACK_ENABLE_FORTRAN AND TAMARACK_ENABLE_MPI)
    add_subdirectory(examples/fortran)
  endif()
endif()
