// Every penalty is diagonal in a DenseSystem's coordinates, so the traces of sensitivity.hpp are sums over two
// matrices.
#include "solve/dense/steps.hpp"

namespace tamarack::internal {
namespace {

struct BracketTask : WithoutScratch {
  static constexpr double reach = 1e8;

  DenseBatch systems;
  Array<PenaltyBlock> tuned;
  Matrix<Bracket> brackets;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    const DenseSystem system = systems[member];
    const auto rows = static_cast<double>(systems.totals(systems.groups(member)).rows);
    worker.each(static_cast<int>(tuned.size()), [&](int j) {
      const PenaltyBlock block = tuned(j);
      const Spectrum spectrum = systems.spectra.of(member, block.margin);
      double trace = 0;
      for (Index i = block.first_column; i < block.first_column + block.columns; ++i)
        trace += system.gram[i * system.side + i];
      const double level = trace > 0 ? trace / block.columns : system.gram[0];
      brackets(member, j) = Bracket(level / rows, spectrum.least, spectrum.largest, reach);
    });
  }
};

struct SensitivityTask {
  DenseBatch systems;
  Array<PenaltyBlock> tuned;
  Array<Index> members;
  Matrix<double> sensitivities;

  struct Scratch {
    double* panel;
    double* inverse;  ///< B
    double* spread;   ///< F, and then its product with B, entry by entry
    double* shares;   ///< the diagonal of each Sⱼ
    RssVectors vectors;
    double* spare;
  };

  [[nodiscard]] KOKKOS_FUNCTION int parameters() const { return static_cast<int>(tuned.size()); }

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index side = systems.side();
    const auto rows = [&](Index count) { return arena.take<double>(count * side); };
    const Index count = parameters();
    return {rows(side), rows(side), rows(side), rows(count), {rows(1), rows(count), rows(count), rows(count), side},
            rows(1)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Index member = members(item);
    const DenseSystem system = systems[member];
    const Sensitivity fit(parameters(), row_of(sensitivities, member));
    const Solved solved = system.solve(worker, scratch.spare);
    find_shares(worker, scratch, member);
    invert(worker, scratch, system);
    differentiate_rss(worker, scratch, system, fit);
    differentiate_edf(worker, scratch, system.size, fit);
    worker.once([&] {
      fit.set(solved.rss, solved.edf, systems.totals(systems.groups(member)).rows, system.target_squares(), 1e-9);
      system.progress = {};
    });
  }

  KOKKOS_FUNCTION void find_shares(const Worker& worker, const Scratch& scratch, Index member) const {
    const Index side = systems.side();
    const double* scale = systems[member].scale;
    worker.grid(parameters(), systems.side(), [&](int j, int i) { scratch.shares[j * side + i] = 0; });
    for (int j = 0; j < parameters(); ++j) {
      const PenaltyBlock block = tuned(j);
      const double* values = systems.spectra.of(member, block.margin).values;
      const double weight =
          PenaltyBlock::weight(systems.totals(systems.groups(member)).rows, systems.ap(member, block.margin));
      worker.each(block.columns, [&](int i) {
        const int column = block.first_column + i;
        scratch.shares[j * side + column] = scale[column] * (weight * values[block.entry_of(i)]) * scale[column];
      });
    }
  }

  /// Finds B, and F = B - B·S·B.
  KOKKOS_FUNCTION static void invert(const Worker& worker, const Scratch& scratch, const DenseSystem& system) {
    const Index side = system.side;
    double* roots = scratch.spare;
    system.root_of_inverse(worker, scratch.panel);
    square(worker, system.size, system.side, scratch.panel, scratch.inverse);
    worker.lanes(system.size, [&](int i) { roots[i] = math::sqrt(system.penalty[i]); });
    worker.grid(system.size, system.size, [=, panel = scratch.panel, b = scratch.inverse](int i, int j) {
      panel[i * side + j] = b[i * side + j] * roots[j];
    });
    square(worker, system.size, system.side, scratch.panel, scratch.spread);
    worker.grid(system.size, system.size, [=, f = scratch.spread, b = scratch.inverse](int i, int j) {
      f[i * side + j] = b[i * side + j] - f[i * side + j];
    });
  }

  KOKKOS_FUNCTION void differentiate_rss(const Worker& worker, const Scratch& scratch, const DenseSystem& system,
                                         const Sensitivity& fit) const {
    const int size = system.size;
    const int stride = systems.side();
    const Index side = stride;
    const MatrixView inverse{scratch.inverse, size, size, stride};
    const RssVectors vectors = scratch.vectors;
    const auto penalise = [&](const double* v) {
      worker.lanes(size,
                   [=, product = scratch.spare, penalty = system.penalty](int i) { product[i] = penalty[i] * v[i]; });
      return scratch.spare;
    };
    multiply(worker, {penalise(system.solution), 1, size, stride}, inverse, vectors.bias, stride);
    worker.grid(parameters(), size, [=, shares = scratch.shares, solution = system.solution](int j, int i) {
      vectors.forces[j * side + i] = shares[j * side + i] * solution[i];
      vectors.pulls[j * side + i] = shares[j * side + i] * vectors.bias[i];
    });
    multiply(worker, {vectors.forces, parameters(), size, stride}, inverse, vectors.shifts, stride);
    for (int k = 0; k < parameters(); ++k) {
      vectors.differentiate(k, penalise(vectors.shifts + k * side), fit, [&](double& place, const auto& term) {
        const double total = worker.sum(size, term);
        worker.once([&] { place = total; });
      });
    }
  }

  KOKKOS_FUNCTION void differentiate_edf(const Worker& worker, const Scratch& scratch, int size,
                                         const Sensitivity& fit) const {
    const int stride = systems.side();
    const Index side = stride;
    const double* shares = scratch.shares;
    double* spread = scratch.spread;
    double* sums = scratch.vectors.shifts;
    for (int j = 0; j < parameters(); ++j) {
      const double slope = -worker.sum(size, [=](int i) { return shares[j * side + i] * spread[i * side + i]; });
      worker.once([&] { fit.edf_slope(j) = slope; });
    }
    worker.grid(size, size, [=, b = scratch.inverse](int i, int j) { spread[i * side + j] *= b[i * side + j]; });
    multiply(worker, {shares, parameters(), size, stride}, {spread, size, size, stride}, sums, stride);
    for (int j = 0; j < parameters(); ++j) {
      for (int k = 0; k < parameters(); ++k) {
        const double total = worker.sum(size, [=](int i) { return sums[j * side + i] * shares[k * side + i]; });
        worker.once([&] { fit.edf_curvature(j, k) = 2 * total; });
      }
    }
  }
};

}  // namespace

void exact_brackets(Workers& workers, const DenseBatch& systems, const Array<PenaltyBlock>& tuned,
                    const Matrix<Bracket>& brackets) {
  workers.run("brackets", static_cast<Index>(systems.groups.size()), BracketTask{{}, systems, tuned, brackets});
}

void exact_sensitivities(Workers& workers, const DenseBatch& systems, const Array<PenaltyBlock>& tuned,
                         const Array<Index>& members, const Matrix<double>& sensitivities) {
  assemble_systems(workers, systems, members);
  invert_cholesky_factors(workers, systems.matrices, members, systems.layout.size, systems.side());
  workers.run("score", static_cast<Index>(members.size()), SensitivityTask{systems, tuned, members, sensitivities});
}

}  // namespace tamarack::internal
