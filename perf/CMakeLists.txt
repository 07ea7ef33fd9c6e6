add_executable(tamarack_perf in_memory.cpp)
target_link_libraries(tamarack_perf PRIVATE tamarack tamarack_options)

if(TAMARACK_ENABLE_FORTRAN AND NOT TAMARACK_ENABLE_SANITIZERS)
  add_executable(tamarack_perf_bindings bindings.cpp bindings.f90)
  target_link_libraries(tamarack_perf_bindings PRIVATE tamarack)
endif()
