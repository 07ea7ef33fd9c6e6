cmake_minimum_required(VERSION 3.22)
project(Rod LANGUAGES CXX)

if(NOT TARGET Tamarack::tamarack)
  find_package(Tamarack 0.1 REQUIRED)
endif()
add_executable(rod rod.cpp)
target_link_libraries(rod PRIVATE Tamarack::tamarack)
