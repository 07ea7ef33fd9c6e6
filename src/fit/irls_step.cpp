#include "fit/irls_step.hpp"

#include <cmath>

#include "families/registry.hpp"

namespace tamarack::internal {
namespace {

constexpr double least_caution = 0.03;

double relative_change(double before, double after) {
  return before == after || (std::isnan(before) && std::isnan(after)) ? 0 : std::fabs(std::log(after / before));
}

}  // namespace

IrlsStep::IrlsStep(const SolveContext& context, Index group, Iterate iterate, IrlsState& state,
                   const Solution& solution)
    : family_(&context.basis.formula().family),
      totals_(context.statistics.totals(group)),
      iterate_(iterate),
      state_(&state),
      solution_(solution),
      is_at_edge_(context.statistics.interior_mean(*family_, group) != totals_.centre) {}

void IrlsStep::start(const SolveContext& context, Index group, Iterate iterate) {
  const Family& family = context.basis.formula().family;
  const double mean = iterate.first_mean() = context.statistics.interior_mean(family, group);
  iterate.centre() = link_of(family.link, mean);
  iterate.dispersion() =
      family.link == Link::identity ? context.statistics.totals(group).scale : family.traits().first_dispersion;
  iterate.caution() = 1;
  iterate.least_weight() = 1e-10 * std::min(1.0, family.typical_weight(mean));
  std::fill_n(iterate.coefficients(), context.basis.size(), 0);
  std::fill_n(iterate.tilt(), context.basis.size(), 0);
}

/// A change of the linear predictor that is large, for the weights.
double IrlsStep::unit() const {
  if (family_->link != Link::identity) return 1;
  if (family_->traits().dispersion_step > 0) return iterate_.dispersion();
  return state_->variance > 0
             ? std::sqrt(state_->variance * static_cast<double>(totals_.rows) / sum(FitSums::prior_weights))
             : totals_.scale;
}

// The penalty is convex, and its slope at the solution is known from the normal equations. So the penalised deviance
// falls by at least 2·curvature/length - remainder, whatever the penalty and the solver are.
bool IrlsStep::accepts(const FitSums& found) {
  found_ = found;
  const double promise = sum(FitSums::curvature) / length_;
  const double rounding =
      1e-14 * sum(FitSums::deviance) + 1e-15 * (std::fabs(iterate_.centre()) + unit()) * unit() * sum(FitSums::weights);
  const bool is_short = found.maxima[FitSums::change] <= 1e-4 * unit() || length_ < 1e-30;
  const bool is_sound = sum(FitSums::remainder) <= 1.8 * promise + std::min(rounding, 1e-3 * state_->deviance);
  if (iterate_.is_first() || is_short || is_sound) return true;
  length_ *= clamped(promise / sum(FitSums::remainder), 0.1, 0.5);
  return false;
}

bool IrlsStep::has_converged(double noise) const {
  if (is_at_edge_) return true;
  if (state_->schedule.phase() != IrlsSchedule::Phase::held || length_ < 1 || iterate_.is_first()) return false;
  const double curvature = sum(FitSums::curvature);
  const double change = found_.maxima[FitSums::change];
  // What is left is about the step times the rate at which steps shrink. A loss with corners may slow down at any time.
  const double rate = clamped(change / state_->last_change, family_->link == Link::identity ? 0.1 : 0.005, 1.0);
  if (change * rate <= 1e-7 * unit() || curvature <= 1e-9 * state_->variance) return true;
  if (curvature <= noise * noise * solution_.target_squares * totals_.scale * totals_.scale) return true;
  const bool is_negligible = curvature <= 1e-6 * state_->variance ||
                             curvature <= 1e-13 * sum(FitSums::linear_squares) ||
                             change <= 1e-14 * std::fabs(iterate_.centre()) ||
                             (family_->link != Link::identity && curvature <= 1e-9 * sum(FitSums::weights));
  return is_negligible && state_->schedule.held_steps() >= 8;
}

double IrlsStep::next_dispersion() const {
  const FamilyTraits& traits = family_->traits();
  const double now = iterate_.dispersion();
  double least = 1e-3 / std::max(1.0, totals_.centre);
  double most = 1e6;
  if (family_->link == Link::identity) {
    // Neither many tied targets nor a few wild ones move this spread far.
    const double spread = std::pow(sum(FitSums::fourth_roots) / sum(FitSums::prior_weights), 4);
    const double of_fit = iterate_.is_first() ? 0 : std::sqrt(sum(FitSums::linear_squares) / sum(FitSums::weights));
    least = std::max({0.07 * traits.first_dispersion * spread, 1e-7 * of_fit,
                      1e-14 * (std::fabs(iterate_.centre()) + totals_.scale)});
    most = std::max(least, (iterate_.is_first() ? 1 : 2) * traits.first_dispersion * spread);
    if (iterate_.is_first()) return most;
  }
  const auto rows = static_cast<double>(totals_.rows);
  const double share = std::isnan(solution_.edf) ? 1 / std::sqrt(rows + 1) / 10 : std::min(0.9, solution_.edf / rows);
  double wanted = 1;
  Families::visit(*family_, [&](const auto& own) { wanted = own.wanted_ratio(share); });
  const double ratio = sum(FitSums::expected) / sum(FitSums::observed);
  const double slope =
      (sum(FitSums::next_expected) / sum(FitSums::next_observed) - ratio) / (FitSums::dispersion_nudge - 1);
  double factor = ratio > 0 && ratio < wanted ? traits.dispersion_step : 0;
  if (ratio > 0 && slope > 0 && is_finite(slope)) factor = 1 + (wanted - ratio) / slope;
  return clamped(now * clamped(factor, 1 / traits.dispersion_step, traits.dispersion_step), least, most);
}

/// The scores' variance over their slope. For squared error that is σ², and with a link it is near Pearson's estimate.
double IrlsStep::next_variance() const {
  if (family_->traits().has_unit_variance) return 1;
  const auto rows = static_cast<double>(totals_.rows);
  const double freedom = rows - (std::isnan(solution_.edf) ? 0 : solution_.edf);
  const double squares =
      rows * sum(FitSums::score_squares) / sum(FitSums::weights) + misfit_floor * sum(FitSums::linear_squares);
  return freedom > 0.5 ? squares / freedom : missing;
}

Nearness IrlsStep::take() {
  const bool is_first = iterate_.is_first();
  const bool has_corners = family_->link == Link::identity && family_->traits().dispersion_step > 0;
  const bool is_held = state_->schedule.phase() == IrlsSchedule::Phase::held;
  const double curvature = sum(FitSums::curvature);
  const bool is_small = curvature <= 0.02 * state_->variance * solution_.edf ||
                        curvature <= 1e-4 * unit() * unit() * sum(FitSums::weights);
  const double dispersion =
      family_->traits().dispersion_step > 0 && !is_held ? next_dispersion() : iterate_.dispersion();
  const double moved = relative_change(std::exchange(iterate_.dispersion(), dispersion), dispersion);
  const double variance = next_variance();
  const double variance_moved = relative_change(std::exchange(state_->variance, variance), variance);
  state_->deviance = sum(FitSums::deviance);
  state_->last_change = found_.maxima[FitSums::change] / length_;
  ++state_->solves;
  const bool was_cautious = has_corners && iterate_.caution() > least_caution;
  if (!is_first || !has_corners)
    iterate_.caution() = clamped(iterate_.caution() * (length_ < 1 ? 4 : 1.0 / 6), least_caution, 1.0);
  iterate_.centre() = sum(FitSums::linear) / sum(FitSums::weights);
  iterate_.first_mean() = missing;
  if (length_ < 1 || was_cautious || (has_corners && moved > 0.25)) return Nearness::far;
  return !is_first && is_small && moved < 0.02 && variance_moved < 0.03 ? Nearness::settled : Nearness::steady;
}

}  // namespace tamarack::internal
