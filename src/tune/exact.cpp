// Every penalty is diagonal in a System's coordinates, so the traces of score.hpp are sums over two matrices.
#include "tune/exact.hpp"

#include "solve/cholesky.hpp"
#include "tune/host_descent.hpp"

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

/// Starts or advances each listed member's Descent, or neither, and sets its `ap` to the next point.
struct DescentTask : WithoutScratch {
  enum class Move : std::uint8_t { start, advance, stay };
  Systems systems;
  Tuning tuning;
  Array<Index> members;
  Move move;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index member = members(item);
    worker.once([&] {
      const Descent descent(tuning.size(), row_of(tuning.brackets, member), row_of(tuning.descents, member),
                            tuning.states(member));
      if (move == Move::start) {
        descent.start(true);
        if (!(systems[member].target_squares() > 0)) descent.finish();
      } else if (move == Move::advance) {
        descent.advance(Score(tuning.size(), row_of(tuning.scores, member)));
      }
      for (int j = 0; j < tuning.size(); ++j)
        systems.ap(systems.groups(member), tuning.knobs(j).margin) = descent.ap(j);
    });
  }
};

HostDescent fetch_descent(const ExecutionSpace& space, const Tuning& tuning, Index member) {
  HostDescent descent(download(space, row_of(tuning.brackets, member), tuning.size()));
  descent.numbers = download(space, row_of(tuning.descents, member), std::ssize(descent.numbers));
  descent.state = download(space, tuning.states.data() + member, 1)[0];
  return descent;
}

void place_descent(const ExecutionSpace& space, const Tuning& tuning, Index member, const HostDescent& descent) {
  copy_to_device(space, descent.brackets.data(), tuning.size(), row_of(tuning.brackets, member));
  copy_to_device(space, descent.numbers.data(), std::ssize(descent.numbers), row_of(tuning.descents, member));
  copy_to_device(space, &descent.state, 1, tuning.states.data() + member);
}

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

void tune_systems(Workers& workers, const Systems& systems, const Tuning& tuning, const std::vector<Index>& groups,
                  Milestones& milestones) {
  using Move = DescentTask::Move;
  constexpr auto stage = Milestones::Stage::exact_tuning;
  // Smaller systems come in large batches that end soon.
  const bool takes_long = systems.layout.size >= 256;
  const ExecutionSpace& space = workers.space();
  std::vector<Index> pending = list_of({0, std::ssize(groups)});
  const auto descend = [&](Move move) {
    const Array<Index> members = upload(space, "tuned_members", pending);
    if (move == Move::advance) find_scores(workers, systems, tuning, members);
    workers.run("descend", std::ssize(pending), DescentTask{{}, systems, tuning, members, move});
    const auto states = on_host(space, tuning.states);
    std::erase_if(pending, [&](Index member) { return states(member).finished; });
  };
  find_brackets(workers, systems, tuning);
  descend(Move::start);
  if (takes_long) {
    for (const Index member : pending) {
      if (Unpacker earlier(milestones.recall(stage, groups[member])); !earlier.at_end())
        place_descent(space, tuning, member, HostDescent(earlier));
    }
    descend(Move::stay);
  }
  while (!pending.empty()) {
    descend(Move::advance);
    if (!takes_long) continue;
    for (Index member = milestones.is_due() ? std::ssize(groups) : 0; member-- > 0;) {
      milestones.keep(stage, groups[member], fetch_descent(space, tuning, member).packed());
    }
    milestones.check();
  }
}

}  // namespace tamarack::internal
