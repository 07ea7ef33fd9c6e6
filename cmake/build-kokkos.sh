#!/usr/bin/env bash
# Builds Kokkos and Kokkos Kernels from Debian's `trilinos` source package and prints the prefix.
# Debian's binary packages are Serial-only and their CMake targets are broken.
#
#   cmake/build-kokkos.sh openmp|checked|cuda|hip
set -euo pipefail

flavour=${1:?usage: build-kokkos.sh openmp|checked|cuda|hip}
# shellcheck source=cmake/packages.sh
source "$(dirname "$0")/packages.sh"
sources=$TAMARACK_CACHE/kokkos-sources
prefix=$TAMARACK_CACHE/kokkos-$flavour

# A private source list and state, so that none of the system's apt files change.
fetch_sources() {
  local work=$TAMARACK_CACHE/download
  rm -rf "$work" && mkdir -p "$work"/{lists/partial,parts,unpacked}
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Created-By: Packages' 'Origin: Debian' 'Component: main' | sort -u >"$work/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/parts"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" source --download-only trilinos)
  tar -xf "$work"/trilinos_*.orig.tar.* -C "$work/unpacked" --strip-components=2 \
    --wildcards '*/packages/kokkos/*' '*/packages/kokkos-kernels/*'
  adapt_to_cuda_13 "$work/unpacked/kokkos"
  mv "$work/unpacked" "$sources"
  rm -rf "$work"
}

# Kokkos 3.4 predates C++20 in nvcc and three changes in the CUDA runtime. Other backends read none of these files.
adapt_to_cuda_13() {
  sed -i -e 's/^default_arch="sm_35"/default_arch="sm_80"/' \
    -e 's/--std=c++17|-std=c++17)/--std=c++17|-std=c++17|--std=c++20|-std=c++20)/' "$1/bin/nvcc_wrapper"
  sed -i '0,/^#ifdef KOKKOS_ENABLE_CUDA/s//#if 0/' "$1/core/src/Cuda/Kokkos_Cuda_Half.hpp"
  sed -i 's/&pred_cuda_node, &cuda_node, 1)/\&pred_cuda_node, \&cuda_node, nullptr, 1)/' \
    "$1/core/src/Cuda/Kokkos_Cuda_Graph_Impl.hpp"
  sed -i 's/\(cudaMemPrefetchAsync(ptr, bytes, \)space.cuda_device(),/\1cudaMemLocation{cudaMemLocationTypeDevice, space.cuda_device()}, 0,/' \
    "$1/core/src/Cuda/Kokkos_CudaSpace.cpp"
}

install_package() {
  local name=$1 build=$TAMARACK_CACHE/build-$flavour-$1
  shift
  rm -rf "$build"
  cmake -S "$sources/$name" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$prefix" \
    -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_CXX_STANDARD=17 "$@"
  cmake --build "$build" --target install
  rm -rf "$build"
}

build() {
  local compiler=() core=(-DKokkos_ENABLE_SERIAL=ON -DKokkos_ENABLE_LIBDL=ON) kernels=(-DKokkosKernels_ADD_DEFAULT_ETI=OFF)
  case $flavour in
    openmp) core+=(-DKokkos_ENABLE_OPENMP=ON) ;;
    checked) core+=(-DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_DEBUG_BOUNDS_CHECK=ON) ;;
    cuda)
      compiler=(-DCMAKE_CXX_COMPILER="$sources/kokkos/bin/nvcc_wrapper")
      core+=(-DKokkos_ENABLE_CUDA=ON -DKokkos_ENABLE_CUDA_LAMBDA=ON -DKokkos_ENABLE_CUDA_CONSTEXPR=ON
        -DKokkos_ARCH_AMPERE80=ON)
      kernels+=(-DKokkosKernels_ENABLE_TPL_CUSPARSE=OFF -DKokkosKernels_ENABLE_TPL_CUBLAS=OFF)
      ;;
    hip)
      export HCC_AMDGPU_TARGET=gfx908 HIP_PLATFORM=amd
      compiler=(-DCMAKE_CXX_COMPILER=hipcc)
      core+=(-DKokkos_ENABLE_HIP=ON -DKokkos_ARCH_VEGA908=ON)
      ;;
    *) echo "unknown flavour '$flavour'" && return 2 ;;
  esac
  [ -d "$sources" ] || fetch_sources
  install_package kokkos "${compiler[@]}" "${core[@]}"
  install_package kokkos-kernels "${compiler[@]}" "${kernels[@]}"
  touch "$prefix/complete"
}

if [ ! -e "$prefix/complete" ]; then
  mkdir -p "$TAMARACK_CACHE"
  log=$TAMARACK_CACHE/kokkos-$flavour.log
  echo "Building Kokkos and Kokkos Kernels ($flavour) from Debian's trilinos sources into $prefix" >&2
  trap '[ $? -eq 0 ] || { tail -n 30 "$log"; echo "The Kokkos build failed; see $log"; } >&2' EXIT
  (build) >"$log" 2>&1
fi
echo "$prefix"
