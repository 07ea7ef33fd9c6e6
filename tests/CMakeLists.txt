find_package(GTest REQUIRED)

add_library(tamarack_test_main OBJECT support/main.cpp)
target_include_directories(tamarack_test_main PUBLIC .)
target_compile_definitions(tamarack_test_main PUBLIC TAMARACK_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tamarack_test_main PUBLIC tamarack tamarack_options GTest::gmock)

# One program per folder. Tests are not discovered at build time, since a GPU build loads only where there is a driver.
function(tamarack_add_tests folder)
  add_executable(${folder}_tests)
  tamarack_add_folders(${folder}_tests ${folder} ${ARGN})
  target_link_libraries(${folder}_tests PRIVATE tamarack_test_main)
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
endfunction()

tamarack_add_tests(engine)
if(TAMARACK_ENABLE_HDF5)
  set(hdf5_tests io/hdf5)
endif()
tamarack_add_tests(io ${hdf5_tests})
tamarack_add_tests(library)

add_executable(lifecycle hosts/lifecycle.c)
target_link_libraries(lifecycle PRIVATE tamarack)
add_test(NAME lifecycle COMMAND lifecycle)
if(TAMARACK_ENABLE_FORTRAN AND TAMARACK_ENABLE_MPI)
  add_executable(every_call hosts/every_call.f90)
  target_link_libraries(every_call PRIVATE tamarack MPI::MPI_Fortran)
endif()

if(TAMARACK_ENABLE_HDF5)
  add_subdirectory(fuzz)
  add_subdirectory(program)
endif()
