// Every penalty is diagonal in a System's coordinates, so the traces of score.hpp are sums over two matrices.
#include "tune/exact.hpp"

#include "solve/cholesky.hpp"

namespace tamarack::internal {
namespace {

struct BracketTask : WithoutScratch {
  static constexpr double reach = 1e8;
  Systems systems;
  Tuning tuning;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    const System system = systems[member];
    const auto rows = static_cast<double>(systems.totals(systems.groups(member)).rows);
    worker.each(tuning.size(), [&](int j) {
      const TermLayout& term = systems.layout.terms(tuning.knobs(j).term);
      const Spectrum spectrum = systems.spectra.of(member, tuning.knobs(j).margin);
      double trace = 0;
      for (Index i = term.column; i < term.column + term.shape.columns; ++i) trace += system.gram[i * system.side + i];
      const double level = trace > 0 ? trace / static_cast<double>(term.shape.columns) : system.gram[0];
      tuning.brackets(member, j) = Bracket(level / rows, spectrum.least, spectrum.largest, reach);
    });
  }
};

struct ScoreTask {
  Systems systems;
  Tuning tuning;
  Array<Index> members;

  struct Scratch {
    double* panel;
    double* inverse;  ///< B
    double* spread;   ///< F, and then its product with B, entry by entry
    // One row per knob.
    double* shares;  ///< the diagonal of Sⱼ
    double* forces;  ///< Sⱼθ
    double* shifts;  ///< vⱼ
    double* pulls;   ///< Sⱼc
    double* slopes;
    double* curvatures;
    double* spare;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index side = systems.side();
    const Index knobs = tuning.size();
    const auto rows = [&](Index count) { return arena.take<double>(count * side); };
    return {rows(side),
            rows(side),
            rows(side),
            rows(knobs),
            rows(knobs),
            rows(knobs),
            rows(knobs),
            arena.take<double>(2 * knobs),
            arena.take<double>(2 * knobs * knobs),
            rows(2)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Index member = members(item);
    const System system = systems[member];
    const int knobs = tuning.size();
    const Solved solved = system.solve(worker, scratch.spare);
    find_shares(worker, scratch, member);
    invert(worker, scratch, system);
    double* edf_slopes = scratch.slopes + knobs;
    double* edf_curvatures = scratch.curvatures + Index{knobs} * knobs;
    differentiate_rss(worker, scratch, system);
    differentiate_edf(worker, scratch, system, edf_slopes, edf_curvatures);
    worker.once([&] {
      const Sensitivity fit{{solved.rss, scratch.slopes, scratch.curvatures},
                            {solved.edf, edf_slopes, edf_curvatures},
                            system.target_squares()};
      const auto rows = static_cast<double>(systems.totals(systems.groups(member)).rows);
      Score(knobs, row_of(tuning.scores, member)).set(fit, rows, tuning.gamma);
      system.progress = {};
    });
  }

  KOKKOS_FUNCTION void find_shares(const Worker& worker, const Scratch& scratch, Index member) const {
    const Index group = systems.groups(member);
    const Index side = systems.side();
    const double* scale = systems[member].scale;
    worker.grid(tuning.size(), systems.side(), [&](int j, int i) { scratch.shares[j * side + i] = 0; });
    for (int j = 0; j < tuning.size(); ++j) {
      const Knob knob = tuning.knobs(j);
      const TermLayout& term = systems.layout.terms(knob.term);
      const double* values = systems.spectra.of(member, knob.margin).values;
      const int size = static_cast<int>(systems.layout.margins(knob.margin).shape.columns);
      const double weight =
          static_cast<double>(systems.totals(group).rows) * math::pow(10.0, systems.ap(group, knob.margin));
      worker.each(static_cast<int>(term.shape.columns), [&](int i) {
        const int column = term.column + i;
        scratch.shares[j * side + column] = scale[column] * (weight * values[i / knob.inner % size]) * scale[column];
      });
    }
  }

  /// Finds B, and F = B - B·S·B.
  KOKKOS_FUNCTION static void invert(const Worker& worker, const Scratch& scratch, const System& system) {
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

  /// For each pair of knobs, twice the sum of `product` along their rows.
  template <class Product>
  KOKKOS_FUNCTION void pair_knobs(const Worker& worker, int size, double* sums, const Product& product) const {
    const Index side = systems.side();
    const int knobs = tuning.size();
    for (int j = 0; j < knobs; ++j) {
      for (int k = 0; k < knobs; ++k) {
        const double total = worker.sum(size, [&](int i) { return product(j * side + i, k * side + i, i); });
        worker.once([=] { sums[Index{j} * knobs + k] = 2 * total; });
      }
    }
  }

  KOKKOS_FUNCTION void differentiate_rss(const Worker& worker, const Scratch& scratch, const System& system) const {
    const int size = system.size;
    const int knobs = tuning.size();
    const int stride = systems.side();
    const Index side = stride;
    const MatrixView inverse{scratch.inverse, size, size, stride};
    const double* shares = scratch.shares;
    double* forces = scratch.forces;
    double* shifts = scratch.shifts;
    double* pulls = scratch.pulls;
    double* force = scratch.spare;
    double* bias = scratch.spare + side;  // c
    worker.lanes(size, [&](int i) { force[i] = system.penalty[i] * system.solution[i]; });
    multiply(worker, {force, 1, size, stride}, inverse, bias, stride);
    worker.grid(knobs, size, [=, solution = system.solution](int j, int i) {
      forces[j * side + i] = shares[j * side + i] * solution[i];
      pulls[j * side + i] = shares[j * side + i] * bias[i];
    });
    multiply(worker, {forces, knobs, size, stride}, inverse, shifts, stride);
    for (int j = 0; j < knobs; ++j) {
      const double slope = 2 * worker.sum(size, [=](int i) { return bias[i] * forces[j * side + i]; });
      worker.once([&] { scratch.slopes[j] = slope; });
    }
    pair_knobs(worker, size, scratch.curvatures, [=, penalty = system.penalty](Index j, Index k, int i) {
      return shifts[j] * (forces[k] - penalty[i] * shifts[k] - pulls[k]) - shifts[k] * pulls[j];
    });
  }

  KOKKOS_FUNCTION void differentiate_edf(const Worker& worker, const Scratch& scratch, const System& system,
                                         double* slopes, double* curvatures) const {
    const int size = system.size;
    const int stride = systems.side();
    const Index side = stride;
    const double* shares = scratch.shares;
    double* spread = scratch.spread;
    double* sums = scratch.shifts;
    for (int j = 0; j < tuning.size(); ++j) {
      const double slope = -worker.sum(size, [=](int i) { return shares[j * side + i] * spread[i * side + i]; });
      worker.once([=] { slopes[j] = slope; });
    }
    worker.grid(size, size, [=, b = scratch.inverse](int i, int j) { spread[i * side + j] *= b[i * side + j]; });
    multiply(worker, {shares, tuning.size(), size, stride}, {spread, size, size, stride}, sums, stride);
    pair_knobs(worker, size, curvatures, [=](Index j, Index k, int /*i*/) { return sums[j] * shares[k]; });
  }
};

}  // namespace

Tuning::Tuning(const ExecutionSpace& space, const std::vector<Knob>& list, Index members, double edf_weight)
    : knobs(upload(space, "knobs", list)),
      gamma(edf_weight),
      brackets(allocate<Matrix<Bracket>>("brackets", members, list.size())),
      scores(allocate<Matrix<double>>("scores", members, Score::length(size()))),
      descents(allocate<Matrix<double>>("descents", members, Descent::length(size()))),
      states(allocate<Array<DescentState>>("descent_states", members)) {}

void find_brackets(Workers& workers, const Systems& systems, const Tuning& tuning) {
  workers.run("brackets", static_cast<Index>(systems.groups.size()), BracketTask{{}, systems, tuning});
}

void find_scores(Workers& workers, const Systems& systems, const Tuning& tuning, const Array<Index>& members) {
  assemble_systems(workers, systems, members);
  invert_cholesky_factors(workers, systems.matrices, members, systems.layout.size, systems.side());
  workers.run("score", static_cast<Index>(members.size()), ScoreTask{systems, tuning, members});
}

}  // namespace tamarack::internal
