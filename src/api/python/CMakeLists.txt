if(NOT TAMARACK_ENABLE_HDF5 OR BUILD_SHARED_LIBS)
  message(FATAL_ERROR "The Python package needs HDF5, and the static library")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# pip puts nanobind in a new folder for each build. With a copy here, ccache knows its headers again.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import nanobind; print(nanobind.__path__[0], end='')"
  OUTPUT_VARIABLE nanobind COMMAND_ERROR_IS_FATAL ANY)
file(COPY ${nanobind}/ DESTINATION nanobind)
find_package(nanobind CONFIG REQUIRED PATHS ${CMAKE_CURRENT_BINARY_DIR}/nanobind/cmake NO_DEFAULT_PATH)

# Built for size, its copies of the engine's inline functions would replace the fast ones.
nanobind_add_module(tamarack_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN tamarack)
tamarack_add_folders(tamarack_python core)
set(package ${PROJECT_BINARY_DIR}/python/tamarack)
set_target_properties(tamarack_python PROPERTIES OUTPUT_NAME _core)
# `tamarack.run` reads the program's own commands.
set(command_line ${PROJECT_SOURCE_DIR}/apps/tamarack/command_line.cpp)
target_sources(tamarack_python PRIVATE ${command_line})
target_include_directories(tamarack_python PRIVATE ${PROJECT_SOURCE_DIR}/apps/tamarack)
target_link_libraries(tamarack_python PRIVATE tamarack tamarack_options CLI11::CLI11)
# Other packages bring their own BLAS and Kokkos. Ours are inside the module, where nothing can see or replace them.
find_library(TAMARACK_FORTRAN_RUNTIME libgfortran.so.5)
if(TAMARACK_FORTRAN_RUNTIME)
  tamarack_link_archives(tamarack_python openblas)
  target_link_libraries(tamarack_python PRIVATE ${TAMARACK_FORTRAN_RUNTIME})
endif()
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__core; local: *; };")
target_link_options(tamarack_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)

# The library loads netCDF-C only for netCDF-3. It does so through this empty one, which tells auditwheel to bring it.
file(CONFIGURE OUTPUT netcdf.c CONTENT "")
add_library(tamarack_netcdf MODULE ${CMAKE_CURRENT_BINARY_DIR}/netcdf.c)
target_link_libraries(tamarack_netcdf PRIVATE -Wl,--no-as-needed ${TAMARACK_NETCDF_LIBRARY})
set_target_properties(tamarack_python tamarack_netcdf PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

# The types of the options, and the instructions that the module needs of a CPU.
set(build_facts ${package}/_schema.py)
add_custom_command(OUTPUT ${build_facts} COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/write_schema.py
  ${build_facts} $<$<BOOL:${TAMARACK_ENABLE_NATIVE}>:--native>
  DEPENDS write_schema.py ${PROJECT_SOURCE_DIR}/include/tamarack/options.def)
add_custom_target(tamarack_python_schema DEPENDS ${build_facts})
add_dependencies(tamarack_python tamarack_netcdf tamarack_python_schema)

install(TARGETS tamarack_python tamarack_netcdf LIBRARY DESTINATION tamarack COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${build_facts} DESTINATION tamarack COMPONENT python EXCLUDE_FROM_ALL)
