# shellcheck shell=bash
# Configures, builds and tests the project. Sourced by bootstrap and .ci/run, from the root of the checkout.
source cmake/packages.sh

install_build_packages() {
  install_packages g++ gfortran cmake ninja-build ccache dpkg-dev xz-utils \
    libopenblas-openmp-dev libopenmpi-dev openmpi-bin libhdf5-openmpi-dev libcli11-dev libfmt-dev \
    nlohmann-json3-dev libcsv-dev libfast-float-dev librandom123-dev libboost-math-dev libabsl-dev tzdata \
    zlib1g-dev libnetcdf-mpi-dev "$@"
}

install_test_packages() {
  install_build_packages libgtest-dev libgmock-dev python3-pytest python3-pytest-xdist python3-numpy python3-h5py python3-netcdf4
}

# kokkos_prefix FLAVOUR
kokkos_prefix() {
  if [ ! -d "$TAMARACK_CACHE/kokkos-sources" ]; then
    have apt-get || fail "without apt, install Kokkos and Kokkos Kernels and set Kokkos_ROOT to their prefix"
    # The sources' address is read from apt's package lists, which container images leave out.
    if [ -z "$(apt-get indextargets 'Created-By: Packages')" ]; then
      say "Fetching apt's package lists"
      apt_get update
    fi
  fi
  cmake/build-kokkos.sh "$1"
}

# configure FOLDER KOKKOS_PREFIX [CMAKE_OPTION...]
configure() {
  local folder=$1 kokkos=$2 options=() cpu launcher
  shift 2
  if have apt-get; then
    # Debian's alternatives prefer the pthread OpenBLAS, whose threads fight OpenMP's.
    options+=(-DBLA_VENDOR=OpenBLAS "-DCMAKE_LIBRARY_PATH=/usr/lib/$(g++ -print-multiarch)/openblas-openmp")
  fi
  # Relative paths let checkouts share objects. The namespace keeps CPUs apart, as ccache takes -march=native literally.
  cpu=$(sed -n '/^\(flags\|Features\)/{p;q}' /proc/cpuinfo | cksum)
  launcher="env;CCACHE_BASEDIR=$PWD;CCACHE_NOHASHDIR=1;CCACHE_NAMESPACE=${cpu% *};ccache"
  # -U forgets the Kokkos of an earlier run.
  CMAKE_GENERATOR=Ninja cmake -B "$folder" --log-level=WARNING -UKokkos_DIR -UKokkosKernels_DIR \
    -DCMAKE_PREFIX_PATH="$kokkos" -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" \
    "${options[@]}" "$@"
}

# configure_release [CMAKE_OPTION...]
configure_release() {
  local kokkos
  kokkos=${Kokkos_ROOT:-$(kokkos_prefix openmp)}
  configure build "$kokkos" -DTAMARACK_ENABLE_NATIVE=ON -DTAMARACK_ENABLE_FORTRAN=ON -DTAMARACK_ENABLE_QUICK_START=ON "$@"
}

# compile FOLDER [BUILD_OPTION...]
compile() { cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"; }

# run_tests FOLDER
run_tests() { ctest --test-dir "$1" --output-on-failure --no-tests=error; }
