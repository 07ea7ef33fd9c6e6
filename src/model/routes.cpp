#include "model/routes.hpp"

#include <algorithm>

#include "effects/axis_range.hpp"

namespace tamarack::internal {
namespace {

Status first_status(const Formula& formula, const GroupTotals& totals, const double* ranges) {
  if (totals.rows == 0) return Status::empty;
  const bool inverted =
      std::ranges::any_of(formula.axes, [&](const Axis& axis) { return AxisRange(axis, ranges).is_inverted(); });
  return inverted ? Status::outside_range : Status::ok;
}

}  // namespace

HostFits start_fits(const Basis& basis, const FitOptions& options, const Survey& survey) {
  const Formula& formula = basis.formula();
  HostFits fits = allocate_fits<Kokkos::HostSpace>(basis, options, std::ssize(survey.dropped));
  fits.ranges = survey.ranges;
  for_host_parts("start_fits", std::ssize(survey.dropped), [&](int /*part*/, Span groups) {
    for (Index group = groups.begin; group < groups.end; ++group) {
      fits.status(group) = first_status(formula, survey.totals(group), row_of(survey.ranges, group));
      fits.solver(group) = Solver::none;
      fits.iterations(group) = 0;
      fits.rows(group) = survey.totals(group).rows;
      fits.dropped(group) = survey.dropped[group];
      for (const auto* field : {&fits.residual, &fits.edf, &fits.gcv, &fits.sigma, &fits.mean_weight}) {
        (*field)(group) = missing;
      }
      for (const auto* field :
           {&fits.state, &fits.coefficients, &fits.term_means, &fits.term_edf, &fits.column_means, &fits.covariance}) {
        std::fill_n(row_of(*field, group), field->extent(1), missing);
      }
      std::ranges::transform(formula.stated_ap, row_of(fits.ap, group),
                             [&](const auto& ap) { return ap.value_or(options.ap.value_or(missing)); });
    }
  });
  return fits;
}

std::vector<Index> groups_to_solve(const HostFits& fits) {
  std::vector<Index> groups = list_of({0, static_cast<Index>(fits.status.size())});
  std::erase_if(groups, [&](Index group) { return fits.status(group) != Status::ok; });
  return groups;
}

}  // namespace tamarack::internal
