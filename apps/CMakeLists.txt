add_executable(tamarack_program tamarack/command_line.cpp tamarack/main.cpp tamarack/process.cpp)
set_target_properties(tamarack_program PROPERTIES OUTPUT_NAME tamarack INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(tamarack_program PRIVATE tamarack_workflow CLI11::CLI11)
install(TARGETS tamarack_program RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
