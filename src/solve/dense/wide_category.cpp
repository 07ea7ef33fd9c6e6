#include "solve/dense/wide_category.hpp"

#include "model/options.hpp"
#include "solve/solver.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

/// What the kernels read. G is the block of the Gram matrix between the other columns and the levels.
struct Elimination {
  DenseBatch systems;
  DenseBatch rest;
  PenaltyBlock wide;
  Array<Index> members;

  [[nodiscard]] KOKKOS_FUNCTION int length() const { return round_up(wide.columns, lane_count); }
  [[nodiscard]] KOKKOS_FUNCTION Index full_column(int i) const { return i < wide.first_column ? i : i + wide.columns; }

  [[nodiscard]] KOKKOS_FUNCTION double weight(Index member) const { return systems.share_of(member, wide).weight; }

  /// Each level's entry of T·P.
  [[nodiscard]] KOKKOS_FUNCTION double ridge(Index member) const {
    return weight(member) + systems.jitter * static_cast<double>(systems.totals(systems.groups(member)).rows);
  }

  [[nodiscard]] KOKKOS_FUNCTION bool is_held(Index member) const {
    const TermLayout& term = systems.layout.terms(wide.term);
    return all_constant(&systems.layout.axes(term.first_axis), term.axes,
                        row_of(systems.ranges, systems.groups(member)));
  }

  /// Writes D⁻¹, which is 0 for a term that is held at zero.
  KOKKOS_FUNCTION void invert_diagonal(const Worker& worker, Index member, double* inverse) const {
    const Index step = systems.side() + 1;
    worker.each(length(), [=, diagonal = systems[member].gram + wide.first_column * step, added = ridge(member),
                           count = is_held(member) ? 0 : wide.columns](int i) {
      inverse[i] = i < count ? 1 / (diagonal[i * step] + added) : 0;
    });
  }

  /// Writes G and y's row below it, with each level's column times its factor.
  KOKKOS_FUNCTION void write_panel(const Worker& worker, Index member, const double* factors, double* panel) const {
    const double* gram = systems[member].gram + wide.first_column;
    const Index side = systems.side();
    worker.grid(rest.layout.size + 1, length(), [&](int i, int level) {
      panel[Index{i} * length() + level] =
          gram[full_column(i) * side + lesser(level, wide.columns - 1)] * factors[level];
    });
  }
};

/// Copies the Gram matrix of the other columns and y. Their scales and null directions are found from that, since the
/// complement has more rounding error.
struct SelectTask : Elimination, WithoutScratch {
  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const DenseSystem whole = systems[members(item)];
    const DenseSystem own = rest[members(item)];
    worker.grid(own.size + 1, own.size + 1, [&](int i, int j) {
      own.gram[i * own.side + j] = whole.gram[full_column(i) * whole.side + full_column(j)];
    });
    worker.once([&] { own.progress = whole.progress = {}; });
  }
};

/// Takes G·D⁻¹·Gᵀ from the assembled system, and from y's sum of squares.
struct EliminateTask : Elimination {
  struct Scratch {
    double* roots;
    double* panel;
    double* sums;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index side = rest.side();
    return {arena.take<double>(length()), arena.take<double>(side * length()), arena.take<double>(side * side)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Index member = members(item);
    const DenseSystem own = rest[member];
    const int side = rest.side();
    double* sums = scratch.sums;
    invert_diagonal(worker, member, scratch.roots);
    worker.lanes(length(), [roots = scratch.roots](int i) { roots[i] = math::sqrt(roots[i]); });
    write_panel(worker, member, scratch.roots, scratch.panel);
    worker.grid(side, side, [&](int i, int j) { sums[i * own.side + j] = 0; });
    add_products(worker, own.size + 1, length(), scratch.panel, length(), sums, side);
    worker.each(own.size, [&](int i) {
      for (int j = 0; j <= i; ++j) own.matrix[i * own.side + j] -= own.scale[i] * sums[i * own.side + j] * own.scale[j];
      own.right[i] -= own.scale[i] * sums[own.size * own.side + i];
    });
    worker.once([&, last = own.size * (own.side + 1)] { own.gram[last] -= sums[last]; });
  }
};

/// Adds the category's part to a Sensitivity of the rest. With L the rest's factor and H = L⁻¹·G·D⁻¹, the category's
/// block of A⁻¹ is D⁻¹ + HᵀH, and that between the rest and it is -L⁻ᵀH.
struct RestoreTask : Elimination {
  Array<PenaltyBlock> tuned;
  int parameter;
  Matrix<double> sensitivities;

  struct Scratch {
    double* inverse;  ///< by level, as the next two are
    double* effects;
    double* norms;  ///< the diagonal of HᵀH
    double* panel;
    double* h;
    double* root;   ///< L⁻ᵀ
    double* outer;  ///< HHᵀ
    double* product;
    double* pull;  ///< H·effects, and by the other columns as the next two are
    double* shifts;
    double* spreads;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index side = rest.side();
    const auto by_level = [&](Index count) { return arena.take<double>(count * length()); };
    const auto by_column = [&](Index count) { return arena.take<double>(count * side); };
    return {by_level(1),     by_level(1),     by_level(1),  by_level(side), by_level(side), by_column(side),
            by_column(side), by_column(side), by_column(1), by_column(1),   by_column(1)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Index member = members(item);
    const DenseSystem own = rest[member];
    const Sensitivity fit(static_cast<int>(tuned.size()), row_of(sensitivities, member));
    find_levels(worker, scratch, member);
    find_couplings(worker, scratch, own);
    const double lambda = weight(member);
    for (int j = 0; j < fit.size(); ++j) {
      const PenaltyBlock block = tuned(j);
      const auto sum_share = [&](const double* values) {
        return worker.sum(block.columns, [share = rest.share_of(member, block),
                                          first = values + block.first_column](int i) { return share(i) * first[i]; });
      };
      const double of_misfit = 2 * lambda * sum_share(scratch.shifts);
      const double of_complexity = -lambda * sum_share(scratch.spreads);
      worker.once([&] {
        fit.misfit_curvature(j, parameter) = fit.misfit_curvature(parameter, j) = of_misfit;
        fit.complexity_curvature(j, parameter) = fit.complexity_curvature(parameter, j) = of_complexity;
      });
    }
    differentiate_own(worker, scratch, member, fit);
  }

  /// Writes H, and what the scratch has by level.
  KOKKOS_FUNCTION void find_levels(const Worker& worker, const Scratch& scratch, Index member) const {
    const DenseSystem own = rest[member];
    const Index stride = length();
    invert_diagonal(worker, member, scratch.inverse);
    write_panel(worker, member, scratch.inverse, scratch.panel);
    worker.grid(own.size, length(), [&](int i, int level) { scratch.panel[i * stride + level] *= own.scale[i]; });
    own.root_of_inverse(worker, scratch.root);
    multiply(worker, MatrixView{scratch.root, own.size, own.size, rest.side()}.transposed(),
             {scratch.panel, own.size, length(), length()}, scratch.h, length());
    worker.lanes(length(), [&](int level) {
      scratch.effects[level] = scratch.panel[own.size * stride + level];
      scratch.norms[level] = 0;
    });
    for (int i = 0; i < own.size; ++i) {
      worker.lanes(length(), [&, h = scratch.h + i * stride, x = own.solution[i]](int level) {
        scratch.effects[level] -= x * scratch.panel[i * stride + level];
        scratch.norms[level] += h[level] * h[level];
      });
    }
  }

  /// Writes HHᵀ, and what the scratch has by the other columns: `shifts` is x times L⁻ᵀ·pull, and `spreads` the
  /// diagonal of L⁻ᵀHHᵀL⁻¹.
  KOKKOS_FUNCTION void find_couplings(const Worker& worker, const Scratch& scratch, const DenseSystem& own) const {
    const int side = rest.side();
    double* outer = scratch.outer;
    worker.grid(side, side, [&](int i, int j) { outer[i * own.side + j] = 0; });
    add_products(worker, own.size, length(), scratch.h, length(), outer, side);
    mirror_lower(worker, own.size, own.side, outer);
    multiply(worker, {scratch.root, own.size, own.size, side}, {outer, own.size, own.size, side}, scratch.product,
             side);
    multiply(worker, {scratch.h, own.size, length(), length()}, {scratch.effects, length(), 1, 1}, scratch.pull, 1);
    own.solve_upper(worker, scratch.pull, scratch.shifts);
    worker.each(own.size, [&](int i) {
      scratch.shifts[i] *= own.solution[i];
      scratch.spreads[i] = 0;
      for (int j = i; j < own.size; ++j)
        scratch.spreads[i] += scratch.product[i * own.side + j] * scratch.root[i * own.side + j];
    });
  }

  /// The Balance, and the derivatives by the category's own ρ.
  KOKKOS_FUNCTION void differentiate_own(const Worker& worker, const Scratch& scratch, Index member,
                                         const Sensitivity& fit) const {
    const int size = rest.layout.size;
    const int levels = is_held(member) ? 0 : wide.columns;
    const double lambda = weight(member);
    const double added = ridge(member);
    const double share = lambda / added;
    const double* inverse = scratch.inverse;
    const double* effects = scratch.effects;
    const double* norms = scratch.norms;
    const double determinant = -worker.sum(levels, [=](int i) { return math::log(added * inverse[i]); });
    const double energy = lambda * worker.sum(levels, [=](int i) { return effects[i] * effects[i]; });
    const double bend = worker.sum(levels, [=](int i) { return effects[i] * inverse[i] * effects[i]; }) +
                        worker.sum(size, [&](int i) { return scratch.pull[i] * scratch.pull[i]; });
    const double slope = worker.sum(levels, [=](int i) { return lambda * (inverse[i] + norms[i]) - share; });
    const double curvature = worker.sum(levels, [=](int i) {
      return share * share - lambda * inverse[i] * lambda * (inverse[i] + 2 * norms[i]);
    }) - worker.sum(size * rest.side(), [&](int i) { return lambda * scratch.outer[i] * lambda * scratch.outer[i]; });
    worker.once([&] {
      Balance sides = fit.balance();
      sides.complexity += determinant;
      fit.set(sides, static_cast<Index>(fit.rows()), systems[member].target_squares(), fit.least_gain());
      fit.misfit_slope(parameter) = energy;
      fit.misfit_curvature(parameter, parameter) = -2 * lambda * bend * lambda;
      fit.complexity_slope(parameter) = slope;
      fit.complexity_curvature(parameter, parameter) = curvature;
    });
  }
};

}  // namespace

std::optional<PenaltyBlock> find_wide_category(const Basis& basis, const FitOptions& options) {
  constexpr int fewest_levels = 128;
  // One team of a GPU would take longer over this than the whole device does over all of A.
  if (options.criterion != Criterion::reml || !runs_on_cpu) return std::nullopt;
  const Formula& formula = basis.formula();
  if (takes_tilts(formula.family, basis.size())) return std::nullopt;
  for (const PenaltyBlock& block : basis.penalty_blocks()) {
    const Category* category = std::get_if<Category>(&formula.margins[block.margin].effect);
    const Term& term = formula.terms[block.term];
    // A stated penalty may be so faint that it leaves null directions among the levels.
    const bool is_tuned = penalty_source(formula.penalties[block.margin], options) == PenaltySource::tuned;
    if (category != nullptr && category->topology == Category::Topology::nominal && is_tuned &&
        term.margins == (term.has_by ? 2 : 1) && block.columns >= std::max(fewest_levels, basis.size() / 2))
      return block;
  }
  return std::nullopt;
}

WideCategory::WideCategory(const ExecutionSpace& space, const Basis& basis, const DenseBatch& systems,
                           PenaltyBlock wide, std::vector<PenaltyBlock> tuned)
    : wide_(wide), rest_(systems) {
  std::vector<Index> columns = term_columns(basis);
  columns[wide.term] = 0;
  rest_.layout = with_columns(space, basis, systems.layout, columns, tuned);
  parameter_ = static_cast<int>(std::ranges::find(tuned, wide.margin, &PenaltyBlock::margin) - tuned.begin());
  tuned_ = upload(space, "tuned_blocks", tuned);
  allocate_systems(rest_, static_cast<Index>(systems.progress.size()));
}

void WideCategory::differentiate(Workers& workers, const DenseBatch& systems, const Array<Index>& members,
                                 const Matrix<double>& sensitivities) {
  rest_.groups = systems.groups;
  rest_.ap = systems.ap;
  rest_.spectra = systems.spectra;
  const Elimination both{systems, rest_, wide_, members};
  const auto count = static_cast<Index>(members.size());
  workers.run("select_rest", count, SelectTask{both, {}});
  assemble_systems(workers, rest_, members);
  workers.run("eliminate", count, EliminateTask{both});
  exact_sensitivities(workers, rest_, Criterion::reml, tuned_, members, sensitivities);
  workers.run("restore", count, RestoreTask{both, tuned_, parameter_, sensitivities});
}

}  // namespace tamarack::internal
