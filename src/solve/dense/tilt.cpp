// In Laplace's form of REML, ln|A| also changes with the weights, and so with θ. To first order that adds gᵀθ to the
// complexity, for the tilt g. In the terms of sensitivity.hpp, and with q = B·g, its slopes are -qᵀSⱼθ, and its
// curvatures qᵀ(Sⱼvₖ + Sₖvⱼ).
#include "design/iterate.hpp"
#include "solve/dense/steps.hpp"

namespace tamarack::internal {
namespace {

struct TiltedTask {
  DenseBatch systems;
  Matrix<double> iterates;
  Array<Index> places;
  Array<PenaltyBlock> tuned;
  Array<Index> members;
  Matrix<double> sensitivities;

  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(Index{3} * systems.side()); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index item) const {
    const Index member = members(item);
    const DenseSystem system = systems[member];
    const int size = system.size;
    const double* tilt = Iterate(size, row_of(iterates, places(member))).tilt();
    if (worker.max(size, [=](int i) { return math::fabs(tilt[i]); }) == 0) return;
    const Sensitivity fit(static_cast<int>(tuned.size()), row_of(sensitivities, member));
    const double* solution = system.solution;
    double* q = spare + system.side;
    double* shift = q + system.side;
    worker.lanes(size, [=](int i) { q[i] = tilt[i]; });
    systems.spectra.rotate(worker, systems.layout, member, false, q, 1, spare);
    worker.lanes(size, [=, scale = system.scale](int i) { q[i] *= scale[i]; });
    const double gain = worker.sum(size, [=](int i) { return q[i] * solution[i]; });
    worker.once([&] { fit.complexity() += gain; });
    system.apply_inverse(worker, q, q, spare);
    const auto along_q = [&](int j, const double* v) {
      const auto share = systems.share_of(member, tuned(j));
      return worker.sum(tuned(j).columns,
                        [=, first = tuned(j).first_column](int i) { return q[first + i] * share(i) * v[first + i]; });
    };
    for (int k = 0; k < fit.size(); ++k) {
      const double slope = -along_q(k, solution);
      worker.once([&] { fit.complexity_slope(k) += slope; });
      worker.lanes(size, [=](int i) { shift[i] = 0; });
      worker.each(tuned(k).columns, [=, share = systems.share_of(member, tuned(k)), first = tuned(k).first_column](
                                        int i) { shift[first + i] = share(i) * solution[first + i]; });
      system.apply_inverse(worker, shift, shift, spare);
      for (int j = 0; j < fit.size(); ++j) {
        const double bend = along_q(j, shift);
        worker.once([&] {
          fit.complexity_curvature(j, k) += bend;
          fit.complexity_curvature(k, j) += bend;
        });
      }
    }
  }
};

}  // namespace

void tilt_sensitivities(Workers& workers, const DenseBatch& systems, const Matrix<double>& iterates,
                        const Array<Index>& places, const Array<PenaltyBlock>& tuned, const Array<Index>& members,
                        const Matrix<double>& sensitivities) {
  workers.run("tilt", static_cast<Index>(members.size()),
              TiltedTask{systems, iterates, places, tuned, members, sensitivities});
}

}  // namespace tamarack::internal
