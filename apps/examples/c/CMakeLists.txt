cmake_minimum_required(VERSION 3.22)
project(Forecast LANGUAGES C CXX)

if(NOT TARGET Tamarack::tamarack)
  find_package(Tamarack 0.1 REQUIRED)
endif()
add_executable(forecast forecast.c)
target_link_libraries(forecast PRIVATE Tamarack::tamarack)
