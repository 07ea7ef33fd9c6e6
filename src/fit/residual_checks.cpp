#include "fit/residual_checks.hpp"

#include <cmath>

#include "model/advice.hpp"

namespace tamarack::internal {
namespace {

/// With less freedom than this, chance often gives one row most of the squared error.
bool can_tell_wild_row(const SolveContext& context, const HostFits& fits, Index group) {
  const GroupTotals& totals = context.statistics.totals(group);
  const double rounding = 1e-7 * totals.scale * std::sqrt(fits.mean_weight(group));
  return static_cast<double>(totals.rows) - fits.edf(group) >= 30 && fits.sigma(group) > rounding;
}

/// From the targets' range alone. A fit below 0 leaves a residual above the least target, and a wild row reaches far
/// from the mean.
bool may_need_advice(const SolveContext& context, const HostFits& fits, Index group) {
  const double* ends = row_of(fits.target_ranges, group);
  const double root_weight = std::sqrt(fits.mean_weight(group));
  if (ends[0] >= 0 && !(ends[0] * root_weight > 4 * fits.sigma(group))) return true;
  const double centre = context.statistics.totals(group).centre;
  const double reach = std::max(ends[1] - centre, centre - ends[0]) * root_weight;
  return can_tell_wild_row(context, fits, group) && reach > 0.75 * std::sqrt(fits.deviance(group) / 2);
}

Index advice_for(const SolveContext& context, const HostFits& fits, Index group, const FitSums& found) {
  const double* ends = row_of(fits.target_ranges, group);
  const bool has_wild_row = can_tell_wild_row(context, fits, group) &&
                            found.maxima[FitSums::score_square] > found.sums[FitSums::deviance] / 2;
  // A wild row is what pulls such a fit down.
  if (has_wild_row) return bit_of(Advice::wild_row);
  if (ends[0] < 0 || found.maxima[FitSums::negated_fit] <= 1e-4 * ends[1] || ends[1] == 0) return 0;
  if (ends[1] <= 1) return bit_of(Advice::shares);
  if (found.maxima[FitSums::fraction_of_target] == 0) return bit_of(Advice::counts);
  return bit_of(ends[0] > 0 ? Advice::positive_amounts : Advice::amounts);
}

}  // namespace

void check_residuals(const SolveContext& context, const std::vector<Index>& batch, bool advises, const HostFits& fits) {
  const bool smears = !context.basis.formula().family.is_linear();
  if (context.passes == nullptr || !(smears || advises)) return;
  std::vector<Index> groups = batch;
  std::erase_if(groups, [&](Index group) {
    return fits.status(group) != Status::ok || !(smears || may_need_advice(context, fits, group));
  });
  if (groups.empty()) return;
  const auto coefficients = allocate<HostMatrix<double>>("checked_fits", groups.size(), context.basis.size());
  for (std::size_t i = 0; i < groups.size(); ++i)
    std::copy_n(row_of(fits.coefficients, groups[i]), coefficients.extent(1), row_of(coefficients, i));
  Workers workers(context.space);
  const std::vector<FitSums> found = context.passes->fit_sums(workers, groups, on_device(context.space, coefficients));
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (smears) {
      fits.smearing(groups[i]) = found[i].sums[FitSums::smearing] / found[i].sums[FitSums::prior_weights];
    } else {
      fits.advice(groups[i]) = advice_for(context, fits, groups[i], found[i]);
    }
  }
}

}  // namespace tamarack::internal
