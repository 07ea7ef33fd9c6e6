#pragma once

#include "core/worker.hpp"
#include "effects/basis.hpp"
#include "model/options.hpp"
#include "solve/status.hpp"
#include "table/grouping.hpp"
#include "table/time.hpp"

namespace tamarack::internal {

/// What a fit leaves for each group: one row each. Floats are NaN where nothing was computed.
template <class Space>
struct GroupFits {
  Array<Status, Space> status;
  Array<Solver, Space> solver;
  Array<Index, Space> iterations;  ///< of conjugate gradients, or of a direct solve's refinement
  Array<Index, Space> rows;        ///< usable ones
  Array<Index, Space> dropped;
  Array<double, Space> residual;  ///< ‖b - Ax‖ / ‖b‖ after iterating
  Array<double, Space> edf;
  Array<double, Space> gcv;
  Array<double, Space> sigma;
  Array<double, Space> mean_weight;
  Matrix<double, Space> ranges;        ///< the least and the greatest value of each input
  Matrix<double, Space> state;         ///< what effects learn from the group's rows
  Matrix<double, Space> ap;            ///< per margin
  Matrix<double, Space> coefficients;  ///< the intercept, then each term's
  Matrix<double, Space> term_means;    ///< over the training rows, weighted
  Matrix<double, Space> term_edf;
  Matrix<double, Space> column_means;  ///< of Φ, weighted; kept with the covariance, to centre a term's band
  Matrix<double, Space> covariance;    ///< of the coefficients, row-major; it has no columns unless it was asked for

  /// `norm` is the root of the weighted residual sum of squares.
  KOKKOS_FUNCTION void record_quality(Index group, double norm, double own_edf, double gamma) const {
    constexpr double rounding = 1e-6;
    const auto count = static_cast<double>(rows(group));
    const double freedom = count - own_edf;
    const double tuned_freedom = count - gamma * own_edf;
    edf(group) = own_edf;
    sigma(group) = freedom >= 1 - rounding ? norm / math::sqrt(freedom) : missing;
    gcv(group) = tuned_freedom > 0 ? count * (norm / tuned_freedom) * (norm / tuned_freedom) : missing;
  }
};

/// Calls `visit(name, columns, field...)` for each field of some GroupFits. `columns` is -1 for an Array.
template <class Visitor, class... Fits>
void for_each_field(const Basis& basis, const FitOptions& options, const Visitor& visit, Fits&... fits) {
  const Formula& formula = basis.formula();
  visit("status", Index{-1}, fits.status...);
  visit("solver", Index{-1}, fits.solver...);
  visit("iterations", Index{-1}, fits.iterations...);
  visit("rows", Index{-1}, fits.rows...);
  visit("dropped", Index{-1}, fits.dropped...);
  visit("residual", Index{-1}, fits.residual...);
  visit("edf", Index{-1}, fits.edf...);
  visit("gcv", Index{-1}, fits.gcv...);
  visit("sigma", Index{-1}, fits.sigma...);
  visit("mean_weight", Index{-1}, fits.mean_weight...);
  visit("ranges", 2 * std::ssize(formula.inputs), fits.ranges...);
  visit("state", basis.state_size(), fits.state...);
  visit("ap", std::ssize(formula.margins), fits.ap...);
  visit("coefficients", Index{basis.size()}, fits.coefficients...);
  visit("term_means", std::ssize(formula.terms), fits.term_means...);
  visit("term_edf", std::ssize(formula.terms), fits.term_edf...);
  visit("column_means", options.covariance ? Index{basis.size()} : 0, fits.column_means...);
  visit("covariance", options.covariance ? Index{basis.size()} * basis.size() : 0, fits.covariance...);
}

/// What one group takes in memory: its fit, and about what a job keeps to find and describe its rows.
inline double bytes_per_group(const Basis& basis, const FitOptions& options) {
  Index values = 30 + 4 * std::ssize(basis.formula().inputs);
  for_each_field(basis, options, [&](const char* /*name*/, Index columns) { values += std::abs(columns); });
  return 8 * static_cast<double>(values);
}

/// Uninitialised fields of the right shapes.
template <class Space>
GroupFits<Space> allocate_fits(const Basis& basis, const FitOptions& options, Index groups) {
  GroupFits<Space> fits;
  const auto make = [&]<class View>(const char* name, Index columns, View& field) {
    if constexpr (View::rank == 1) {
      field = allocate<View>(name, groups);
    } else {
      field = allocate<View>(name, groups, columns);
    }
  };
  for_each_field(basis, options, make, fits);
  return fits;
}

/// One fitted additive model per group. Nothing changes it after the fit. A rank may hold only a run of the groups.
struct Model {
  FitOptions options;
  Basis basis;
  GroupKeys keys;
  Span held;
  GroupFits<Kokkos::HostSpace> fits;  ///< of the groups that are held
  bool is_copy = false;               ///< another rank holds the same groups, and speaks for them
  Index rows_without_key = 0;         ///< training rows that belonged to no group
  Table history{};                    ///< the end of their training, for terms that read history; see History::tail
  UnitsByColumn units{};              ///< of the columns that held dates
  std::string date_format{};
  Index rows_without_time = 0;  ///< that a span of time left out; it is not stored

  [[nodiscard]] Index groups() const { return keys.size(); }
};

}  // namespace tamarack::internal
