// From sizes and a memory budget to a solver. All policy is here; the numerics only follow it.
#pragma once

#include <optional>
#include <string>

#include <tamarack/options.hpp>

#include "solve/iterative/multigrid.hpp"
#include "solve/status.hpp"

namespace tamarack::internal {

/// How groups with fewer rows than coefficients are solved in the span of their rows; see row_space.hpp.
struct DualSize {
  Index rows = 0;        ///< the most of any group, or 0 if they are not
  int coefficients = 0;  ///< that are left
};

struct DensePlan {
  Index batch_groups = 1;    ///< groups whose systems exist at one time
  Index spare_segments = 0;  ///< Gram matrices for the parts of groups that are split by rows
  bool keeps_grams = false;  ///< of all groups, for the next penalties
  double row_flops = 0;      ///< of adding one row to a Gram matrix
  DualSize dual{};
};

/// A term's part in the preconditioner. One with no grid that is not small is sketched.
struct TermPlan {
  std::optional<Grid> grid;
  BandLimit band;
  int degrees = 0;        ///< smooth directions per axis in the coarse space
  bool is_small = false;  ///< it lies wholly in the coarse space
};

struct IterativePlan {
  std::vector<TermPlan> terms;
  int most_rank = 0;            ///< of the sketch
  int shared_rank = 0;          ///< how many of its directions join the coarse space
  int largest_spectrum = 0;     ///< of the penalties that REML diagonalises
  int most_probes = 0;          ///< that it holds at one time
  Index most_cell_rows = 0;     ///< of a group whose TreeCells are kept
  bool keeps_stencils = false;  ///< the rows' part of each, from one score to the next
  Index spare_segments = 0;
  double bytes = 0;
};

struct Plan {
  Solver solver = Solver::direct;
  std::optional<DensePlan>
      dense;  ///< beside another solver, for the groups where that fails, if it is allowed and fits
  IterativePlan iterative;
  double worker_memory = 0;  ///< bytes for the private memory of all workers
};

struct JobSize {
  Index groups;           ///< on this rank
  double rows_per_group;  ///< on all ranks, so that all take one solver
  int workers;
  double memory;
  double taken = 0;      ///< of that memory, by the rows and the results
  Index parameters = 0;  ///< smoothing parameters
  bool covariance = false;
  bool repeats = false;  ///< each group is solved again, with other penalties
  bool has_rows = true;  ///< and not only Gram matrices
  Index eliminated = 0;  ///< coefficients that tuning does not factor; see wide_category.hpp
  Criterion criterion = Criterion::reml;
  DualSize dual{};
  bool on_gpu = !runs_on_cpu;
};

/// Throws an Error with the size that is needed if the job cannot fit.
Plan make_plan(const Basis& basis, const JobSize& job, const SolverSettings& settings);

/// How many probes REML's traces take. Their error moves the fitted values by about σ / √(probes·rows).
inline int reml_probes(double rows) { return static_cast<int>(std::clamp(2e5 / rows, 4.0, 128.0)); }

/// The same for GCV's edf.
inline int gcv_probes(double rows) { return static_cast<int>(std::clamp(1e4 / rows, 2.0, 48.0)); }

/// In how many steps a group's Gram matrix is summed, so that each takes about `seconds` or more.
Index gram_steps(const DensePlan& plan, Index rows, int coefficients, double workers, double seconds);

}  // namespace tamarack::internal
