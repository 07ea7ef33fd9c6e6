# What the project's own C++ compiles with. Its users get none of it.
add_library(tamarack_flags INTERFACE)
# The same with the internal headers, which the program must do without.
add_library(tamarack_options INTERFACE)
target_include_directories(tamarack_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tamarack_options INTERFACE tamarack_flags fmt::fmt $<TARGET_NAME_IF_EXISTS:HDF5::HDF5>)

# Each folder is one translation unit: Kokkos's headers, and the templates that files share, are most of a file's cost.
function(tamarack_add_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
endfunction()

function(tamarack_add_flags)
  target_compile_options(tamarack_flags INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${ARGN}>")
endfunction()

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # These let loops with sqrt, floor and selects vectorise. They change no result, unlike -ffast-math.
  tamarack_add_flags(-Wall -Wextra -fno-math-errno -fno-trapping-math -ffp-contract=fast)
  if(TAMARACK_ENABLE_WERROR)
    tamarack_add_flags(-Werror)
  endif()
  if(TAMARACK_ENABLE_NATIVE)
    tamarack_add_flags(-march=native)
  endif()
  if(TAMARACK_ENABLE_NATIVE AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    # Compilers use half of AVX-512 on Intel's CPUs unless told otherwise.
    tamarack_add_flags(-mprefer-vector-width=512)
  endif()
endif()

if(TAMARACK_ENABLE_TEAMS OR Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)
  target_compile_definitions(tamarack_options INTERFACE TAMARACK_TEAM_WORKERS)
elseif(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # Not for teams: with this, hipcc makes kernels call OpenMP's runtime.
  tamarack_add_flags(-fopenmp-simd)
endif()

if(TAMARACK_ENABLE_TEAMS AND NOT Kokkos_ENABLE_CUDA AND NOT Kokkos_ENABLE_HIP)
  target_compile_definitions(tamarack_options INTERFACE TAMARACK_STAND_IN_BLAS)
  set(TAMARACK_DEVICE_STAND_IN ${PROJECT_SOURCE_DIR}/tests/support/stand_in_blas.cpp)
  if(Kokkos_VERSION VERSION_LESS 4)
    target_compile_definitions(tamarack_options INTERFACE TAMARACK_GUARDED_MEMORY)
    target_include_directories(tamarack_options INTERFACE ${PROJECT_SOURCE_DIR}/tests)
    list(APPEND TAMARACK_DEVICE_STAND_IN ${PROJECT_SOURCE_DIR}/tests/support/guarded_space.cpp)
  endif()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # In a unity build, GCC takes source files for headers.
  tamarack_add_flags(-Wno-subobject-linkage)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlaps that do not exist in std::string's operator+.
  tamarack_add_flags(-Wno-restrict)
endif()

if(Kokkos_ENABLE_CUDA AND NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # nvcc only warns when a kernel calls host code.
  tamarack_add_flags(--expt-relaxed-constexpr "SHELL:-Xcudafe --diag_error=20011" "SHELL:-Xcudafe --diag_error=20014")
  # nvcc cannot evaluate fmt's compile-time checks, which every other build still makes. fmt 9 turns off only some
  # of its constexpr for nvcc, and the rest then fails as C++20.
  target_compile_definitions(tamarack_options INTERFACE FMT_CONSTEVAL= FMT_USE_CONSTEXPR=1)
endif()

if(TAMARACK_ENABLE_SANITIZERS)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(${sanitizers})
  add_link_options(${sanitizers})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
