# Included by project(). Deferred, so that the target gets the flags that the library has.
cmake_language(DEFER CALL add_library host_call_guard OBJECT EXCLUDE_FROM_ALL .ci/cuda/guard.cpp)
cmake_language(DEFER CALL target_link_libraries host_call_guard PRIVATE tamarack_options Kokkos::kokkos)
