#include "solve/plan.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "passes/gram.hpp"
#include "passes/panel_gram.hpp"
#include "passes/tree_cells.hpp"
#include "solve/iterative/nystrom.hpp"
#include "solve/iterative/smooth_directions.hpp"

namespace tamarack::internal {
namespace {

/// Up to here a dense solve takes well under a second, and gives edf and sigma too.
constexpr int always_dense = 1500;
/// The square of this is still an int, as LAPACK needs.
constexpr int largest_dense = 40'000;

/// What work costs, in floating-point operations at the speed of the host's BLAS.
struct Prices {
  double large_flop = 1;          ///< of a factorisation or a product of whole matrices
  double row_flop = 1;            ///< of a pass over the rows
  double entry = 0;               ///< of a matrix, for the steps of a dense solve that one worker takes
  double iteration = 0;           ///< for its launches, and the waits for their results
  double band_node = 0;           ///< in all the substitutions of one solve, which take a node at a time
  double most_band_flops = 3e10;  ///< past which multigrid is better
  double band_entry = 120;        ///< in one substitution, which waits on memory
};

/// With a host at 5e10 flop/s. On an H100, passes ran at 1e12 flop/s and a band solve took 11 µs for each node. The
/// rest are estimates: 1e13 flop/s in BLAS, 6 ns for an entry, and 0.5 ms for an iteration.
constexpr Prices gpu_prices{1.0 / 200, 1.0 / 20, 300, 2.5e7, 5.5e5, 2e8, 0};

/// What the costs depend on.
struct Sizes {
  Prices prices;
  bool has_panels;
  double coefficients;
  double dual_rows;
  double solved;  ///< the coefficients of the dense system
  double dense_slots = 2;
  double sparse_slots = 0;
  double rotation_flops = 0;  ///< per group
  double rotation_bytes = 0;
  double tile_bytes;
  double parameters;
  bool is_gcv;
  bool has_shapes = false;
  bool keeps_directions = false;  ///< that the shapes fix
  double factor_flops = 0;        ///< of all a dense solve's factors, those of its tuning included

  Sizes(const Basis& basis, const JobSize& job)
      : prices(job.on_gpu ? gpu_prices : Prices{}),
        has_panels(suits_panels(TileShape(basis))),
        coefficients(basis.size()),
        dual_rows(static_cast<double>(job.dual.rows)),
        solved(job.dual.rows > 0 ? job.dual.coefficients : basis.size()),
        tile_bytes(tile_memory(basis)),
        parameters(static_cast<double>(job.parameters)),
        is_gcv(job.criterion == Criterion::gcv) {
    has_shapes = basis.formula().has_shapes();
    keeps_directions = has_shapes && job.covariance;
    const double rest = solved - (job.dual.rows > 0 ? 0 : static_cast<double>(job.eliminated));
    const double tuning = parameters > 0 ? (is_gcv ? 62 : 39) * rest * rest * solved : 0;
    factor_flops = std::pow(solved, 3) + tuning + 3 * dual_rows * dual_rows * coefficients;
    const auto groups = static_cast<double>(std::max<Index>(1, job.groups));
    const std::vector<double> zeros(2 * basis.formula().inputs.size() + basis.state_size());
    for (const TermLayout& term : lay_out_terms(basis)) {
      (term.shape.is_dense() ? dense_slots : sparse_slots) += static_cast<double>(term.shape.nonzeros());
      for (int margin = term.first_margin; solved <= largest_dense && margin < term.first_margin + term.margins;
           ++margin) {
        const UnitPenalty penalty = basis.penalty(margin, zeros.data(), zeros.data());
        const double size = penalty.is_diagonal() ? 0 : penalty.size;
        rotation_flops += 4 * size * static_cast<double>(term.shape.columns) * solved;
        rotation_flops += 60 * size * size * size / (basis.penalty_varies(margin) ? 1 : groups);
        rotation_bytes += 8 * 8 * size * size;
      }
    }
  }

  [[nodiscard]] double matrix_bytes() const { return 8 * std::pow(gram_side(static_cast<int>(solved)), 2); }

  [[nodiscard]] double row_bytes() const { return 8 * dual_rows * (coefficients + solved); }

  /// Its Gram matrix, its factor, and the state of its tuning.
  [[nodiscard]] double member_bytes() const {
    return (keeps_directions ? 3 : 2) * matrix_bytes() + row_bytes() + 5 * 8 * parameters * parameters;
  }

  /// One member and one worker.
  [[nodiscard]] double dense_bytes() const {
    const double worker = (parameters > 0 || has_shapes ? 3 : 2) * matrix_bytes() + 8 * parameters * 4 * solved;
    return member_bytes() + worker + rotation_bytes + 2 * tile_bytes;
  }

  [[nodiscard]] double row_flops() const {
    if (dual_rows > 0) return solved * solved + 20 * coefficients;
    return dense_slots * dense_slots + 20 * sparse_slots * (sparse_slots + dense_slots);
  }

  [[nodiscard]] double dense_flops(double rows) const {
    const double algebra = factor_flops * prices.large_flop;
    const double by_entry = (parameters > 0 ? 15 : 1) * solved * solved * prices.entry;
    return rows * row_flops() * (has_panels ? prices.large_flop : prices.row_flop) + algebra + rotation_flops +
           by_entry;
  }

  [[nodiscard]] double pass_flops(double rows) const {
    return 100 * (rows * (dense_slots + sparse_slots) + coefficients);
  }
};

std::optional<DensePlan> plan_dense(const Sizes& sizes, const JobSize& job, double memory) {
  // A GPU's batches are not held to its cache: each costs launches and waits.
  const double cache_per_worker = job.on_gpu ? 5e5 : 4e6;
  if (sizes.dense_bytes() > memory || sizes.solved > largest_dense) return std::nullopt;
  const double matrix = sizes.matrix_bytes();
  const double all_grams = static_cast<double>(job.groups) * matrix;
  // A search holds those of two models.
  const bool keeps_grams = job.repeats && job.dual.rows == 0 && all_grams <= (memory - sizes.dense_bytes()) / 4;
  const double extra_matrices = (memory - sizes.dense_bytes()) / matrix / 4;
  const bool small = matrix + sizes.row_bytes() <= 1e6;
  const double wanted = std::max(cache_per_worker / (2 * matrix + sizes.row_bytes()), small ? 8.0 : 1.0) * job.workers;
  double spare = job.workers == 1 || sizes.has_panels || job.dual.rows > 0 ? 0 : (small ? 4.0 : 1.0) * job.workers;
  // A partial matrix must have enough rows to pay for clearing and joining it.
  if (job.on_gpu && job.has_rows)
    spare = std::min(spare, static_cast<double>(job.groups) * job.rows_per_group / sizes.coefficients);
  return DensePlan{std::clamp(static_cast<Index>(std::min(wanted, 1 + extra_matrices * matrix / sizes.member_bytes())),
                              Index{1}, std::max<Index>(job.groups, 1)),
                   static_cast<Index>(std::min(spare, extra_matrices / (keeps_grams ? 4 : 1))), keeps_grams,
                   sizes.row_flops(), job.dual};
}

/// Gives a grid its share of the coarse space, and a banded factor if that is affordable. Returns the bytes it takes.
double plan_grid(TermPlan& term, const Grid& grid, const Prices& prices, bool alone, bool must_factor, double memory) {
  constexpr double most_coarse_values = 8e6;

  const auto coarse_values = [&] {
    return static_cast<double>(count_smooth_directions(grid, term.degrees)) * static_cast<double>(grid.nodes());
  };
  term.degrees = alone && grid.axes.size() > 1 ? 0 : 32;
  while (term.degrees > 0 && coarse_values() > std::min(most_coarse_values, memory / 100)) term.degrees /= 2;
  // The sums, the stencil and its coarser copies; the directions, twice more while they are projected.
  const double bytes = 2 * grid.stencil_bytes() + 3 * 8 * coarse_values();
  // Multigrid suits smoothness penalties, not the operators that join several inputs in one margin.
  const bool is_operator = grid.axes.back().margin + 1 < std::ssize(grid.axes);
  const bool coarsens = std::ranges::all_of(grid.axes, [](const GridAxis& axis) { return axis.can_coarsen; });
  const double affordable_flops = is_operator ? 3e12 : (coarsens ? prices : Prices{}).most_band_flops;
  term.band = {must_factor ? infinity : affordable_flops, std::max(memory - bytes, grid.stencil_bytes() / 2)};
  if (must_factor) return bytes + grid.band_bytes();
  return bytes + (term.band.allows(grid) ? grid.band_bytes() : grid.stencil_bytes() / 2);
}

IterativePlan plan_iterative(const Basis& basis, const Sizes& sizes, const JobSize& job, bool must_factor,
                             double memory) {
  constexpr Index largest_small_term = 48;
  constexpr Index most_small_columns = 1024;
  constexpr int vectors = 16;
  IterativePlan plan;
  plan.bytes = (vectors + 3 * sizes.parameters) * 8 * sizes.coefficients + sizes.tile_bytes;
  if (job.parameters > 0) plan.bytes += 32 * job.rows_per_group;  // to put the rows in order
  const Index terms = std::ssize(basis.formula().terms);
  Index small_columns = 0;
  double sketched = 0;
  double copy_bytes = 4 * 8 * sizes.coefficients;  // of the largest result that workers sum
  for (Index index = 0; index < terms; ++index) {
    TermPlan& term = plan.terms.emplace_back(TermPlan{grid_of(basis, index), {}});
    const Index columns = basis.columns(index).size();
    term.is_small = columns <= largest_small_term && small_columns + columns <= most_small_columns;
    if (term.grid) {
      plan.bytes += plan_grid(term, *term.grid, sizes.prices, terms == 1, must_factor,
                              (memory - plan.bytes) / (terms == 1 ? 1 : 2));
      copy_bytes = std::max(copy_bytes, term.grid->stencil_bytes() / 2);
    } else if (term.is_small) {
      small_columns += columns;
    } else {
      sketched += static_cast<double>(columns);
    }
  }
  if (sketched > 0) {
    constexpr int least_rank = 16;
    constexpr int copies = 10;  // of the sketch, while it is made and decomposed
    const double bytes_per_rank = copies * 8 * sketched;
    // Past this, the sketch's own algebra would cost more than a few hundred passes.
    const double affordable =
        std::max(256.0, std::exp2(std::floor(std::log2(50 * sizes.pass_flops(job.rows_per_group) / sketched) / 2)));
    plan.most_rank = static_cast<int>(
        std::max<double>(least_rank, std::min({affordable, sketched, (memory - plan.bytes) / 2 / bytes_per_rank})));
    plan.shared_rank = terms == 1 ? 0 : std::min(plan.most_rank, 512);
    plan.bytes += plan.most_rank * bytes_per_rank;
    copy_bytes = std::max(copy_bytes, 8 * sketched * std::min(plan.most_rank, Nystrom::panel));
  }
  // These two only save time, so they take what is to spare.
  double stencil_bytes = 0;
  for (const TermPlan& term : plan.terms) stencil_bytes += term.grid ? term.grid->stencil_bytes() / 2 : 0;
  plan.keeps_stencils = job.parameters > 0 && stencil_bytes < (memory - plan.bytes) / 4;
  if (plan.keeps_stencils) plan.bytes += stencil_bytes;
  if (const double row_bytes = TreeCells::row_bytes(basis); row_bytes > 0 && plan.bytes < memory) {
    const double all_rows = job.rows_per_group * static_cast<double>(job.groups);
    plan.most_cell_rows = static_cast<Index>(std::min(2 * all_rows, (memory - plan.bytes) / 2 / row_bytes));
    plan.bytes += static_cast<double>(plan.most_cell_rows) * row_bytes;
  }
  // Diagonalising takes about 64 bytes an entry, and past a thousand columns as long as many solves.
  plan.largest_spectrum =
      static_cast<int>(std::clamp(std::sqrt(std::max(0.0, memory - plan.bytes) / 4 / 64), 128.0, 1200.0));
  plan.most_probes = static_cast<int>(std::clamp((memory - plan.bytes) / 2 / (16 * sizes.coefficients), 1.0, 128.0));
  const double copies = std::max(0.0, memory - plan.bytes) / (copy_bytes + sizes.tile_bytes);
  plan.spare_segments = static_cast<Index>(std::min<double>(job.workers - 1, copies));
  return plan;
}

/// The grid of a model that is one such term.
const TermPlan* lone_grid(const IterativePlan& plan) {
  return plan.terms.size() == 1 && plan.terms[0].grid ? plan.terms.data() : nullptr;
}

double iterative_flops(const IterativePlan& plan, const Sizes& sizes, double rows, bool banded) {
  const double scores = sizes.parameters > 0 ? 8 : 1;
  const double for_traces = sizes.is_gcv ? 1 + gcv_probes(rows) * (1 + sizes.parameters) : reml_probes(rows);
  const double solves = sizes.parameters > 0 ? 1 + sizes.parameters + for_traces : 1;  // for each score
  const Prices& prices = sizes.prices;
  double flops = solves * (banded ? 10 : 100) * (sizes.pass_flops(rows) * prices.row_flop + prices.iteration);
  for (const TermPlan& term : plan.terms) {
    if (!term.grid) continue;
    const double substitutions = solves * (banded ? 1 : 10) *
                                 (static_cast<double>(term.grid->nodes()) * prices.band_node +
                                  3 * term.grid->band_bytes() / 8 * prices.band_entry);
    flops +=
        term.band.allows(*term.grid) ? 3 * term.grid->band_flops() + substitutions : 2000 * term.grid->stencil_bytes();
  }
  return scores * flops;
}

[[noreturn]] void refuse(const Basis& basis, const JobSize& job, const std::string& how, double bytes,
                         const std::string& advice) {
  const std::string what = "the model is too large: solving " + counted(job.groups, "group") + " of " +
                           counted(basis.size(), "coefficient") + how;
  require_memory(what, job.taken + bytes, job.memory);
  throw Error(what + " is past the limit of " + counted(largest_dense, "coefficient") + advice);
}

}  // namespace

Index gram_steps(const DensePlan& plan, Index rows, int coefficients, double workers, double seconds) {
  constexpr double worker_speed = 2e10;
  // Each step reads every row again, and joins every worker's sums. Both must stay a small part of it.
  constexpr double flops_per_reading = 2e4;
  constexpr double flops_per_joined_entry = 2e3;
  const double flops = static_cast<double>(rows) * plan.row_flops / workers;
  const double least_flops = std::max(worker_speed * seconds, flops_per_joined_entry * coefficients * coefficients);
  return static_cast<Index>(
      std::clamp(std::min(flops / least_flops, plan.row_flops / flops_per_reading), 1.0, double{Passes::slices}));
}

Plan make_plan(const Basis& basis, const JobSize& job, const SolverSettings& settings) {
  const Sizes sizes(basis, job);
  const double memory = job.memory - job.taken;
  const bool direct_only = settings.solver == SolverChoice::direct;
  Plan plan{Solver::direct, std::nullopt, {}, memory / 4};
  if (settings.solver != SolverChoice::cg) plan.dense = plan_dense(sizes, job, memory);
  if (sizes.has_shapes && settings.solver == SolverChoice::cg)
    throw UsageError("the solver cg cannot hold a shape=; use --solver auto or direct");
  const bool needs_dense = job.covariance || !job.has_rows || sizes.has_shapes;
  if (plan.dense && (needs_dense || sizes.coefficients <= always_dense)) return plan;
  if (sizes.has_shapes) refuse(basis, job, " with a shape=", sizes.dense_bytes(), "");
  if (needs_dense)
    refuse(basis, job, job.has_rows ? " with --covariance" : " from Gram matrices", sizes.dense_bytes(), "");

  plan.iterative = plan_iterative(basis, sizes, job, direct_only, memory);
  const TermPlan* lone = lone_grid(plan.iterative);
  const bool banded = settings.solver != SolverChoice::cg && lone != nullptr && lone->band.allows(*lone->grid);
  const bool allowed = banded || !direct_only;
  const bool fits = allowed && plan.iterative.bytes <= memory;
  // The dense solver is the surer one, so the other must be clearly cheaper. A band's cost is known better than that of
  // cg, whose iterations depend on the data.
  const double margin = banded && job.parameters > 0 ? 1.5 : 3;
  const bool cheaper = margin * iterative_flops(plan.iterative, sizes, job.rows_per_group, banded) <
                       sizes.dense_flops(job.rows_per_group);
  if (plan.dense && !(fits && cheaper)) return plan;
  if (fits) {
    plan.solver = banded ? Solver::banded : Solver::cg;
    return plan;
  }

  double needed = settings.solver == SolverChoice::cg ? infinity : sizes.dense_bytes();
  if (!direct_only || lone != nullptr) needed = std::min(needed, plan.iterative.bytes);
  refuse(basis, job, direct_only ? " directly" : "", needed, "; use --solver cg");
}

}  // namespace tamarack::internal
