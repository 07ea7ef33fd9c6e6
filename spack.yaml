# spack -e . install
spack:
  repos:
    tamarack: spack/spack_repo/tamarack
  specs:
    - tamarack@main +openmp +mpi +hdf5 +fortran ^openblas threads=openmp
  develop:
    tamarack:
      spec: tamarack@=main
      path: .
  concretizer:
    unify: true
  view: true
