#include "solve/dense/squaring.hpp"
#include "solve/dense/steps.hpp"

namespace tamarack::internal {
namespace {

struct CovarianceTask : WithoutScratch {
  static constexpr int matrices = 2;

  DenseBatch systems;
  Array<Index> members;
  Array<Index> places;
  Array<double> spreads;
  Matrix<double> covariances;
  Matrix<double> unfixed;

  KOKKOS_FUNCTION void write_panel(const Worker& worker, Scratch /*scratch*/, double* root, Index item,
                                   int /*step*/) const {
    const Index member = members(item);
    const DenseSystem system = systems[member];
    const Index side = system.side;
    system.root_of_inverse(worker, root);
    worker.grid(system.size, system.size, [=, spread = spreads(member), scale = system.scale](int i, int j) {
      root[i * side + j] *= spread * scale[i];
    });
    systems.spectra.rotate(worker, systems.layout, member, true, root, systems.side(), root + side * side);
  }

  KOKKOS_FUNCTION void finish(const Worker& worker, Scratch /*scratch*/, double* root, Index item) const {
    const Index side = systems.side();
    const int size = systems.layout.size;
    double* product = root + side * side;
    worker.grid(size, size, [=, out = row_of(covariances, places(item))](int i, int j) {
      out[Index{i} * size + j] = product[i * side + j];
    });
    blend_unfixed(worker, item, root, product);
  }

  /// (A + ZZᵀ)⁻¹·ZZᵀ takes any vector into A's null space. From an irregular one, the result is orthogonal to no row
  /// but those that are orthogonal to all of that space.
  KOKKOS_FUNCTION void blend_unfixed(const Worker& worker, Index item, double* vectors, double* spare) const {
    const Index member = members(item);
    const DenseSystem system = systems[member];
    double* irregular = vectors;
    double* direction = vectors + system.side;
    worker.each(system.size, [=](int i) { irregular[i] = math::sin(1.0 + static_cast<double>(i) * i); });
    worker.each(system.size, [&, factor = math::sqrt(system.gram[0]) / DenseSystem::light_tie](int i) {
      direction[i] = factor * system.tied(i, irregular);
    });
    system.apply_inverse(worker, direction, direction, spare);
    double* out = row_of(unfixed, places(item));
    systems.to_coefficients(worker, member, direction, out, spare);
    // Nor did anything fix a term that is held at zero, other than in the one row that it has seen.
    const double seen =
        worker.sum(system.size, [&](int i) { return system.scale[i] == 0 ? irregular[i] * system.means[i] : 0; });
    worker.each(system.size, [&](int i) { out[i] += system.scale[i] == 0 ? irregular[i] : 0; });
    worker.once([=] { out[0] -= seen; });
  }
};

}  // namespace

void find_covariances(Workers& workers, const DenseBatch& systems, const Array<Index>& members,
                      const Array<Index>& places, const Array<double>& spreads, const Matrix<double>& covariances,
                      const Matrix<double>& unfixed) {
  run_squaring<CovarianceTask>(
      workers, "covariance", static_cast<Index>(members.size()),
      {{{}, systems, members, places, spreads, covariances, unfixed}, systems.layout.size, systems.side(), 1});
}

}  // namespace tamarack::internal
