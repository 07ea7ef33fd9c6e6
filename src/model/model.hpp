#pragma once

#include <optional>
#include <string>
#include <vector>

#include "effects/basis.hpp"
#include "solve/settings.hpp"
#include "solve/status.hpp"
#include "table/grouping.hpp"

namespace tamarack {

struct FitOptions {
  std::vector<std::string> group;  ///< key columns
  std::string time;                ///< empty if none, as `weights` is
  std::string weights;
  std::optional<double> ap;  ///< for terms that state none
  double jitter = 0;
  double gamma = 1.4;  ///< the weight of edf in the GCV score
  SolverSettings solving{};
};

/// The columns that fitting and predicting both read.
inline std::vector<ColumnRequest> input_columns(const Formula& formula, const FitOptions& options) {
  using Use = ColumnRequest::Use;
  std::vector<ColumnRequest> requests;
  requests.reserve(formula.inputs.size() + options.group.size());
  for (const Input& input : formula.inputs)
    requests.push_back({input.column, input.has_levels() ? Use::labels : Use::numbers});
  for (const std::string& key : options.group) requests.push_back({key, Use::labels});
  return requests;
}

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
  Matrix<double, Space> ranges;        ///< the least and the greatest value of each input
  Matrix<double, Space> state;         ///< what effects learn from the group's rows
  Matrix<double, Space> ap;            ///< per margin
  Matrix<double, Space> coefficients;  ///< the intercept, then each term's
  Matrix<double, Space> term_means;    ///< over the training rows, weighted
};

/// Calls `visit(name, columns, field...)` for each field of some GroupFits. `columns` is -1 for an Array.
template <class Visitor, class... Fits>
void for_each_field(const Basis& basis, const Visitor& visit, Fits&... fits) {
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
  visit("ranges", 2 * std::ssize(formula.inputs), fits.ranges...);
  visit("state", basis.state_size(), fits.state...);
  visit("ap", std::ssize(formula.margins), fits.ap...);
  visit("coefficients", Index{basis.size()}, fits.coefficients...);
  visit("term_means", std::ssize(formula.terms), fits.term_means...);
}

/// Uninitialised fields of the right shapes.
template <class Space>
GroupFits<Space> allocate_fits(const Basis& basis, Index groups) {
  GroupFits<Space> fits;
  const auto make = [&]<class View>(const char* name, Index columns, View& field) {
    if constexpr (View::rank == 1) {
      field = allocate<View>(name, groups);
    } else {
      field = allocate<View>(name, groups, columns);
    }
  };
  for_each_field(basis, make, fits);
  return fits;
}

/// One fitted additive model per group. Nothing changes it after the fit.
struct Model {
  FitOptions options;
  Basis basis;
  GroupKeys keys;
  GroupFits<Kokkos::HostSpace> fits;
  Index rows_without_key = 0;  ///< training rows that belonged to no group
  Table history{};             ///< the end of training, for terms that read history; see Timeline::tail

  [[nodiscard]] Index groups() const { return keys.size(); }
};

}  // namespace tamarack
