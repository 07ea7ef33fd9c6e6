# What every target of the project compiles with.
add_library(tamarack_options INTERFACE)
target_include_directories(tamarack_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tamarack_options INTERFACE Kokkos::kokkos fmt::fmt)
target_compile_definitions(tamarack_options INTERFACE
  $<$<BOOL:${TAMARACK_ENABLE_MPI}>:TAMARACK_ENABLE_MPI>
  $<$<BOOL:${TAMARACK_ENABLE_HDF5}>:TAMARACK_ENABLE_HDF5>
  TAMARACK_VERSION="${PROJECT_VERSION}")

if(TAMARACK_ENABLE_TEAMS OR Kokkos_ENABLE_CUDA OR Kokkos_ENABLE_HIP)
  target_compile_definitions(tamarack_options INTERFACE TAMARACK_TEAM_WORKERS)
elseif(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # Not for teams: with this, hipcc makes kernels call OpenMP's runtime.
  target_compile_options(tamarack_options INTERFACE -fopenmp-simd)
endif()

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # These let loops with sqrt, floor and selects vectorise. They change no result, unlike -ffast-math.
  target_compile_options(tamarack_options INTERFACE
    -Wall -Wextra -fno-math-errno -fno-trapping-math -ffp-contract=fast
    $<$<BOOL:${TAMARACK_ENABLE_NATIVE}>:-march=native>
    $<$<BOOL:${TAMARACK_ENABLE_WERROR}>:-Werror>)
endif()

if(TAMARACK_ENABLE_NATIVE AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64" AND CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # Compilers use half of AVX-512 on Intel's CPUs unless told otherwise.
  target_compile_options(tamarack_options INTERFACE -mprefer-vector-width=512)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlaps that do not exist in std::string's operator+.
  target_compile_options(tamarack_options INTERFACE -Wno-restrict)
endif()

if(Kokkos_ENABLE_CUDA AND NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # nvcc only warns when a kernel calls host code.
  target_compile_options(tamarack_options INTERFACE --expt-relaxed-constexpr
    "SHELL:-Xcudafe --diag_error=20011" "SHELL:-Xcudafe --diag_error=20014")
  # nvcc cannot evaluate fmt's compile-time checks, which every other build still makes. fmt 9 turns off only some
  # of its constexpr for nvcc, and the rest then fails as C++20.
  target_compile_definitions(tamarack_options INTERFACE FMT_CONSTEVAL= FMT_USE_CONSTEXPR=1)
endif()

if(TAMARACK_ENABLE_SANITIZERS)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(tamarack_options INTERFACE ${sanitizers})
  target_compile_definitions(tamarack_options INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(tamarack_options INTERFACE ${sanitizers})
endif()
