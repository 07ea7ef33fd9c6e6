from pathlib import Path

from spack.package import conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage


class Tamarack(CMakePackage, CudaPackage, ROCmPackage):
    """Exact additive models, one per group, for many time series."""

    # The checkout that holds this file.
    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("openmp", default=True, description="Use threads on the host")
    variant("mpi", default=True, description="Spread the work over ranks")
    variant("hdf5", default=True, description="Read and write files, and build the program")
    variant("fortran", default=False, description="Build the Fortran module")
    variant("shared", default=True, description="Build a shared library")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.22:", type="build")
    for headers in ("boost", "fast-float", "random123"):
        depends_on(headers, type="build")
    for headers in ("cli11", "nlohmann-json"):
        depends_on(headers, type="build", when="+hdf5")
    for library in ("abseil-cpp", "blas", "lapack", "fmt@9:", "libcsv", "kokkos@4.6:4", "kokkos-kernels", "zlib-api"):
        depends_on(library)
    depends_on("mpi", when="+mpi")
    depends_on("hdf5@1.10.7:+hl", when="+hdf5")
    depends_on("netcdf-c@4.6.2:+shared", when="+hdf5")

    depends_on("kokkos+openmp", when="+openmp")
    depends_on("kokkos+serial~openmp", when="~openmp")
    depends_on("kokkos+pic", when="+shared")
    depends_on("kokkos~cuda", when="~cuda")
    depends_on("kokkos~rocm", when="~rocm")
    depends_on("kokkos+cuda_lambda+cuda_constexpr+wrapper", when="+cuda")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos+cuda cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
    for arch in ROCmPackage.amdgpu_targets:
        depends_on(f"kokkos+rocm amdgpu_target={arch}", when=f"+rocm amdgpu_target={arch}")
        for library in ("rocblas", "rocsolver"):
            depends_on(f"{library}@5.2: amdgpu_target={arch}", when=f"+rocm amdgpu_target={arch}")

    conflicts("+cuda", when="cuda_arch=none", msg="state cuda_arch")
    conflicts("+cuda", when="+rocm")
    conflicts("^openblas threads=pthreads", msg="BLAS is called from OpenMP loops")
    conflicts("^openblas threads=none ~locking", msg="BLAS is called from several threads")
    for blas in (
        "amdblis",
        "amdlibflame",
        "armpl-gcc",
        "blis",
        "intel-oneapi-mkl",
        "nvpl-blas",
        "nvpl-lapack",
        "openblas",
    ):
        conflicts(f"^{blas}+ilp64", msg="BLAS and LAPACK are called with 32-bit integers")
    conflicts("^hdf5@1.11:1.12.0", msg="H5Pset_file_locking came with HDF5 1.10.7 and 1.12.1")

    def cmake_args(self) -> list[str]:
        features = ("mpi", "hdf5", "fortran")
        options = [self.define_from_variant(f"TAMARACK_ENABLE_{name.upper()}", name) for name in features]
        options.append(self.define_from_variant("BUILD_SHARED_LIBS", "shared"))
        if self.spec.satisfies("+cuda"):
            options.append(self.define("CMAKE_CXX_COMPILER", self["kokkos"].kokkos_cxx))
        if self.spec.satisfies("+rocm"):
            options.append(self.define("CMAKE_CXX_COMPILER", self.spec["hip"].hipcc))
        return options
