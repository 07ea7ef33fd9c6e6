#include "solve/dense/steps.hpp"
namespace tamarack::internal {
namespace {

struct CovarianceTask {
  DenseBatch systems;
  Array<double> sigmas;
  Matrix<double> covariances;

  struct Scratch {
    double* root;
    double* product;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index side = systems.side();
    return {arena.take<double>(side * side), arena.take<double>(side * side)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index member) const {
    const DenseSystem system = systems[member];
    const Index group = systems.groups(member);
    const Index side = system.side;
    const Index size = system.size;
    double* root = scratch.root;
    system.root_of_inverse(worker, root);
    worker.grid(system.size, system.size, [=, sigma = sigmas(group), scale = system.scale](int i, int j) {
      root[i * side + j] *= sigma * scale[i];
    });
    systems.spectra.rotate(worker, systems.layout, member, true, root, systems.side(), scratch.product);
    square(worker, system.size, side, root, scratch.product);
    worker.grid(system.size, system.size,
                [=, product = scratch.product, out = row_of(covariances, group)](int i, int j) {
                  out[i * size + j] = product[i * side + j];
                });
  }
};

}  // namespace

void find_covariances(Workers& workers, const DenseBatch& systems, const Array<double>& sigmas,
                      const Matrix<double>& covariances) {
  workers.run("covariance", static_cast<Index>(systems.groups.size()), CovarianceTask{systems, sigmas, covariances});
}

}  // namespace tamarack::internal
