add_executable(tamarack_program tamarack/command_line.cpp tamarack/main.cpp tamarack/process.cpp)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tamarack_program PROPERTIES
  OUTPUT_NAME tamarack INSTALL_RPATH "$ORIGIN/${libraries}" INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(tamarack_program PRIVATE tamarack tamarack_options CLI11::CLI11)
install(TARGETS tamarack_program RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})

if(TAMARACK_ENABLE_TESTS)
  add_subdirectory(examples/cpp)
  add_subdirectory(examples/c)
  if(TAMARACK_ENABLE_FORTRAN AND TAMARACK_ENABLE_MPI)
    add_subdirectory(examples/fortran)
  endif()
endif()
