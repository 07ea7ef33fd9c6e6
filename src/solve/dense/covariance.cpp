#include "solve/dense/steps.hpp"

namespace tamarack::internal {
namespace {

struct CovarianceTask {
  DenseBatch systems;
  Array<double> spreads;
  Matrix<double> covariances;
  Matrix<double> unfixed;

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
    worker.grid(system.size, system.size, [=, spread = spreads(member), scale = system.scale](int i, int j) {
      root[i * side + j] *= spread * scale[i];
    });
    systems.spectra.rotate(worker, systems.layout, member, true, root, systems.side(), scratch.product);
    square(worker, system.size, side, root, scratch.product);
    worker.grid(system.size, system.size,
                [=, product = scratch.product, out = row_of(covariances, group)](int i, int j) {
                  out[i * size + j] = product[i * side + j];
                });
    blend_unfixed(worker, scratch, member);
  }

  /// (A + ZZᵀ)⁻¹·ZZᵀ takes any vector into A's null space. From an irregular one, the result is orthogonal to no row
  /// but those that are orthogonal to all of that space.
  KOKKOS_FUNCTION void blend_unfixed(const Worker& worker, const Scratch& scratch, Index member) const {
    const DenseSystem system = systems[member];
    double* irregular = scratch.root;
    double* direction = scratch.root + system.side;
    worker.each(system.size, [=](int i) { irregular[i] = math::sin(1.0 + static_cast<double>(i) * i); });
    worker.each(system.size, [&, factor = math::sqrt(system.gram[0]) / DenseSystem::light_tie](int i) {
      direction[i] = factor * system.tied(i, irregular);
    });
    system.apply_inverse(worker, direction, direction, scratch.product);
    double* out = row_of(unfixed, systems.groups(member));
    systems.to_coefficients(worker, member, direction, out, scratch.product);
    // Nor did anything fix a term that is held at zero, other than in the one row that it has seen.
    const double seen =
        worker.sum(system.size, [&](int i) { return system.scale[i] == 0 ? irregular[i] * system.means[i] : 0; });
    worker.each(system.size, [&](int i) { out[i] += system.scale[i] == 0 ? irregular[i] : 0; });
    worker.once([=] { out[0] -= seen; });
  }
};

}  // namespace

void find_covariances(Workers& workers, const DenseBatch& systems, const Array<double>& spreads,
                      const Matrix<double>& covariances, const Matrix<double>& unfixed) {
  workers.run("covariance", static_cast<Index>(systems.groups.size()),
              CovarianceTask{systems, spreads, covariances, unfixed});
}

}  // namespace tamarack::internal
