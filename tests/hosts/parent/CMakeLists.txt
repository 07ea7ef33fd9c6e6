# A project that has Tamarack as a subdirectory.
cmake_minimum_required(VERSION 3.22)
project(Parent LANGUAGES C CXX)
enable_testing()

add_subdirectory(../../.. tamarack)
add_executable(parent ../lifecycle.c)
target_link_libraries(parent PRIVATE Tamarack::tamarack)
add_test(NAME parent COMMAND parent)
