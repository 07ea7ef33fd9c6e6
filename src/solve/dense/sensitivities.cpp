// Every penalty is diagonal in a DenseSystem's coordinates, so the traces of sensitivity.hpp are sums over two
// matrices.
#include "solve/dense/squaring.hpp"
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
      const double level = trace > 0 ? trace / static_cast<double>(systems.full_columns(block.term)) : system.gram[0];
      brackets(member, j) = Bracket(level / rows, spectrum.least, spectrum.largest, reach);
    });
  }
};

struct SensitivityTask {
  static constexpr int matrices = 3;  ///< a panel, B, and the spread

  DenseBatch systems;
  Criterion criterion;
  Array<PenaltyBlock> tuned;
  Array<Index> members;
  Matrix<double> sensitivities;

  struct Scratch {
    double* shares;  ///< the diagonal of each Sⱼ
    MisfitVectors vectors;
    double* spare;
    const double* inverse = nullptr;  ///< B
    double* spread = nullptr;         ///< what the complexity's traces sum
  };

  [[nodiscard]] KOKKOS_FUNCTION int parameters() const { return static_cast<int>(tuned.size()); }

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index side = systems.side();
    const auto rows = [&](Index count) { return arena.take<double>(count * side); };
    const Index count = parameters();
    return {rows(count), {nullptr, rows(count), rows(count), rows(1), rows(count), side}, rows(1)};
  }

  [[nodiscard]] const double* first_factor(Index item) const { return systems[members(item)].matrix; }

  /// The squares are B, and then for GCV B·S·B.
  KOKKOS_FUNCTION void write_panel(const Worker& worker, const Scratch& scratch, double* panel, Index item,
                                   int step) const {
    const DenseSystem system = systems[members(item)];
    if (step == 0) return system.root_of_inverse(worker, panel);
    const Index side = system.side;
    double* roots = scratch.spare;
    worker.lanes(system.size, [&](int i) { roots[i] = math::sqrt(system.penalty[i]); });
    worker.grid(system.size, systems.side(), [=, size = system.size, b = panel + side * side](int i, int j) {
      const double entry = b[i * side + j] * roots[j];
      panel[i * side + j] = j < size ? entry : 0.0;
    });
  }

  KOKKOS_FUNCTION void finish(const Worker& worker, Scratch scratch, double* panel, Index item) const {
    const Index entries = Index{systems.side()} * systems.side();
    scratch.inverse = panel + entries;
    scratch.spread = panel + 2 * entries;
    const Index member = members(item);
    const DenseSystem system = systems[member];
    const Sensitivity fit(parameters(), row_of(sensitivities, member));
    const Solved solved = system.solve(worker, scratch.spare);
    find_shares(worker, scratch, member);
    differentiate_misfit(worker, scratch, system, fit);
    Balance sides{solved.rss, solved.edf};
    if (criterion == Criterion::gcv) {
      differentiate_edf(worker, scratch, system, fit);
    } else {
      differentiate_determinants(worker, scratch, system, fit);
      systems.mark_penalised(worker, member, tuned, scratch.spare);
      sides = system.reml_balance(worker, solved.rss, scratch.spare);
    }
    worker.once([&] {
      fit.set(sides, systems.totals(systems.groups(member)).rows, system.target_squares(), 1e-9);
      system.progress = {};
    });
  }

  KOKKOS_FUNCTION void find_shares(const Worker& worker, const Scratch& scratch, Index member) const {
    const Index side = systems.side();
    worker.grid(parameters(), systems.side(), [&](int j, int i) { scratch.shares[j * side + i] = 0; });
    for (int j = 0; j < parameters(); ++j) {
      worker.each(tuned(j).columns, [own = scratch.shares + j * side + tuned(j).first_column,
                                     share = systems.share_of(member, tuned(j))](int i) { own[i] = share(i); });
    }
  }

  KOKKOS_FUNCTION void differentiate_misfit(const Worker& worker, const Scratch& scratch, const DenseSystem& system,
                                            const Sensitivity& fit) const {
    const int size = system.size;
    const int stride = systems.side();
    const Index side = stride;
    const MatrixView inverse{scratch.inverse, size, size, stride};
    MisfitVectors vectors = scratch.vectors;
    vectors.solution = system.solution;
    const auto share_out = [&](const double* v, double* rows) {
      worker.grid(parameters(), size,
                  [=, shares = scratch.shares](int j, int i) { rows[j * side + i] = shares[j * side + i] * v[i]; });
    };
    const auto sum = [&](double& place, const auto& term) {
      const double total = worker.sum(size, term);
      worker.once([&] { place = total; });
    };
    share_out(system.solution, vectors.forces);
    multiply(worker, {vectors.forces, parameters(), size, stride}, inverse, vectors.shifts, stride);
    if (criterion == Criterion::reml) return vectors.differentiate_deviance(fit, sum);

    const auto penalise = [&](const double* v) {
      worker.lanes(size,
                   [=, product = scratch.spare, penalty = system.penalty](int i) { product[i] = penalty[i] * v[i]; });
      return scratch.spare;
    };
    multiply(worker, {penalise(system.solution), 1, size, stride}, inverse, vectors.bias, stride);
    share_out(vectors.bias, vectors.pulls);
    for (int k = 0; k < parameters(); ++k) vectors.differentiate_rss(k, penalise(vectors.shifts + k * side), fit, sum);
  }

  /// Through F = B - B·S·B.
  KOKKOS_FUNCTION void differentiate_edf(const Worker& worker, const Scratch& scratch, const DenseSystem& system,
                                         const Sensitivity& fit) const {
    const Index side = system.side;
    const double* b = scratch.inverse;
    double* spread = scratch.spread;
    double* spare = scratch.spare;
    worker.each(system.size, [=](int i) { spare[i] = spread[i * side + i] - b[i * side + i]; });
    worker.grid(system.size, system.size, [=](int i, int j) {
      spread[i * side + j] = 2 * b[i * side + j] * (b[i * side + j] - spread[i * side + j]);
    });
    sum_traces(worker, scratch, system.size, fit);
  }

  KOKKOS_FUNCTION void differentiate_determinants(const Worker& worker, const Scratch& scratch,
                                                  const DenseSystem& system, const Sensitivity& fit) const {
    const Index side = system.side;
    const double* b = scratch.inverse;
    double* spread = scratch.spread;
    worker.grid(system.size, system.size,
                [=](int i, int j) { spread[i * side + j] = -b[i * side + j] * b[i * side + j]; });
    worker.each(system.size, [=, spare = scratch.spare, penalty = system.penalty](int i) {
      const double reciprocal = penalty[i] > 1e-150 ? 1 / penalty[i] : 0;
      spare[i] = b[i * side + i] - reciprocal;
      spread[i * side + i] += reciprocal * reciprocal;
    });
    sum_traces(worker, scratch, system.size, fit);
  }

  /// With sⱼ the diagonal of Sⱼ, the slopes are sⱼ·spare and the curvatures sⱼᵀ·spread·sₖ.
  KOKKOS_FUNCTION void sum_traces(const Worker& worker, const Scratch& scratch, int size,
                                  const Sensitivity& fit) const {
    const int stride = systems.side();
    const Index side = stride;
    const double* shares = scratch.shares;
    double* sums = scratch.vectors.shifts;
    const auto sum_share = [&](double& place, int j, const double* v) {
      const int first = tuned(j).first_column;
      const double total =
          worker.sum(tuned(j).columns, [=](int i) { return shares[j * side + first + i] * v[first + i]; });
      worker.once([&] { place = total; });
    };
    multiply(worker, {shares, parameters(), size, stride}, {scratch.spread, size, size, stride}, sums, stride);
    for (int j = 0; j < parameters(); ++j) {
      sum_share(fit.complexity_slope(j), j, scratch.spare);
      for (int k = 0; k < parameters(); ++k) sum_share(fit.complexity_curvature(j, k), j, sums + k * side);
    }
  }
};

}  // namespace

void exact_brackets(Workers& workers, const DenseBatch& systems, const Array<PenaltyBlock>& tuned,
                    const Matrix<Bracket>& brackets) {
  workers.run("brackets", static_cast<Index>(systems.groups.size()), BracketTask{{}, systems, tuned, brackets});
}

void exact_sensitivities(Workers& workers, const DenseBatch& systems, Criterion criterion,
                         const Array<PenaltyBlock>& tuned, const Array<Index>& members,
                         const Matrix<double>& sensitivities) {
  invert_cholesky_factors(workers, systems.matrices, members, systems.layout.size, systems.side());
  run_squaring<SensitivityTask>(workers, "score", static_cast<Index>(members.size()),
                                {{systems, criterion, tuned, members, sensitivities},
                                 systems.layout.size,
                                 systems.side(),
                                 criterion == Criterion::gcv ? 2 : 1});
}

}  // namespace tamarack::internal
