# shellcheck shell=bash
# Configures, builds and tests the project. Sourced by bootstrap and .ci/run, from the root of the checkout.
source cmake/packages.sh

install_common_packages() {
  install_packages g++ cmake ninja-build ccache dpkg-dev xz-utils libopenblas-openmp-dev libcli11-dev libfmt-dev \
    nlohmann-json3-dev libcsv-dev libfast-float-dev librandom123-dev libboost-math-dev libabsl-dev tzdata zlib1g-dev "$@"
}

install_build_packages() {
  install_common_packages gfortran libopenmpi-dev openmpi-bin libhdf5-openmpi-dev libnetcdf-mpi-dev "$@"
}

# A wheel cannot carry MPI, which must be the machine's own.
install_wheel_packages() { install_common_packages libhdf5-dev libnetcdf-dev python3-dev; }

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

# build_settings KOKKOS_PREFIX: prints CMake's variables for every build, as lines of NAME=VALUE.
build_settings() {
  local cpu
  echo "CMAKE_PREFIX_PATH=$1"
  if have apt-get; then
    # Debian's alternatives prefer the pthread OpenBLAS, whose threads fight OpenMP's.
    echo BLA_VENDOR=OpenBLAS
    echo "CMAKE_LIBRARY_PATH=/usr/lib/$(g++ -print-multiarch)/openblas-openmp"
  fi
  # Relative paths let checkouts share objects. The namespace keeps CPUs apart, as ccache takes -march=native literally.
  cpu=$(sed -n '/^\(flags\|Features\)/{p;q}' /proc/cpuinfo | cksum)
  echo "CMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_BASEDIR=$PWD;CCACHE_NOHASHDIR=1;CCACHE_NAMESPACE=${cpu% *};ccache"
}

# configure FOLDER KOKKOS_PREFIX [CMAKE_OPTION...]
configure() {
  local settings
  mapfile -t settings < <(build_settings "$2")
  # -U forgets the Kokkos of an earlier run.
  CMAKE_GENERATOR=Ninja cmake -B "$1" --log-level=WARNING -UKokkos_DIR -UKokkosKernels_DIR -DCMAKE_BUILD_TYPE=Release \
    "${settings[@]/#/-D}" "${@:3}"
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

# pip_settings WITH_MPI: sets up what a build by pip needs, and prints its `build_settings`.
pip_settings() {
  local kokkos
  install_wheel_packages
  [ "$1" = 0 ] || install_build_packages
  kokkos=${Kokkos_ROOT:-$(kokkos_prefix openmp)}
  build_settings "$kokkos"
}

# build_wheel [-DNAME=VALUE...]: leaves one wheel in dist, with the libraries that a system may lack.
build_wheel() {
  local tools plain
  install_wheel_packages
  tools=$(python_environment wheel cmake/wheel-requirements.txt)/bin
  plain=$(mktemp -d)
  # An earlier run's options must not reach this wheel. ccache has its objects.
  rm -rf build-wheel
  "$tools/pip" wheel --quiet --no-deps --wheel-dir "$plain" "${@/#-D/--config-settings=cmake.define.}" .
  rm -f dist/tamarack_gam-*.whl
  PATH=$tools:$PATH auditwheel repair --zip-compression-level 3 --wheel-dir dist "$plain"/*.whl 2>"$plain/log" ||
    fail "$(cat "$plain/log")"
  rm -rf "$plain"
}
