#include "smoothing/noise.hpp"

#include <cmath>

#include "model/options.hpp"
#include "smoothing/criterion.hpp"

namespace tamarack::internal {
namespace {

/// Lays out the coefficients and the terms' means, as `find_serial_sums` takes them.
struct CentreTask : WithoutScratch {
  Layout layout;
  Solutions solutions;
  Array<Index> members;
  Matrix<double> fits;  ///< by item

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index member = members(item);
    double* fit = row_of(fits, item);
    worker.lanes(layout.size, [=, solved = row_of(solutions.coefficients, member)](int i) { fit[i] = solved[i]; });
    worker.each(layout.term_count(),
                [&](int t) { fit[layout.size + t] = solutions.term_mean(member, layout.terms(t), fit); });
  }
};

/// `sums` has the terms, and then the residuals. `stated_squares` is what the family expects of theirs, if it fixes
/// that.
void measure(const Noise& noise, std::span<const SerialSums> sums, double mean_weight, double stated_squares) {
  constexpr double highest_rho = 0.99;
  const SerialSums& errors = sums.back();
  const double rho = noise.rho() = clamped(errors.products / errors.squares, 0.0, highest_rho);
  // The variance of a time's sum, over what it would be if its rows had nothing in common.
  double shared = errors.row_squares > 0 ? 1 + errors.shared / mean_weight / errors.row_squares : 1;
  // Noise that rows share comes on top of a count's own.
  if (shared * (1 + rho) / (1 - rho) >= Noise::notable_gamma)
    shared *= greater(1.0, errors.row_squares / stated_squares);
  noise.gamma() = greater(1.0, shared * (1 + rho) / (1 - rho));
  for (int term = 0; term + 1 < std::ssize(sums); ++term) {
    const SerialSums& own = sums[term];
    const double r =
        own.squares > 0 ? (own.products + (own.first * own.first + own.last * own.last) / 2) / own.squares : 1;
    // What varies among the rows of one time is safe from noise that they share.
    const double between = own.row_squares > 0 ? own.squares / own.row_squares : 1;
    const auto mixed = [=](double gamma) { return greater(1.0, between * shared * gamma + 1 - between); };
    noise.tuning_gamma(term) = mixed((1 - rho * rho) / (1 - 2 * rho * r + rho * rho));
    noise.band_gamma(term) = mixed((1 + rho * r) / (1 - rho * r));
  }
}

}  // namespace

bool measures_noise(const SolveContext& context) {
  return context.passes != nullptr && measures_correlation(context.basis.formula(), context.options) &&
         (context.options.covariance || !context.tuned.empty());
}

void estimate_noise(const SolveContext& context, Workers& workers, const std::vector<Index>& batch,
                    const std::vector<Index>& members, const Solutions& solutions, const HostMatrix<double>& by_group) {
  const Layout& layout = context.design.layout;
  const auto outcomes = on_host(context.space, solutions.outcomes);
  const auto is_solved = [&](Index member) { return outcomes(member).status == Status::ok; };
  const std::vector<Index> groups = groups_at(batch, members);
  std::vector<SerialSums> sums;
  if (measures_noise(context) && std::ranges::any_of(members, is_solved)) {
    const auto fits = allocate<Matrix<double>>("centred_fits", members.size(), layout.size + layout.term_count());
    workers.run("centre_terms", std::ssize(members),
                CentreTask{{}, layout, solutions, upload(context.space, "measured_members", members), fits});
    sums = context.passes->serial_sums(workers, groups, fits);
  }
  const std::size_t series = layout.term_count() + 1;
  for (std::size_t item = 0; item < members.size(); ++item) {
    const Index group = groups[item];
    const Solution& own = outcomes(members[item]);
    const auto rows = static_cast<double>(context.statistics.totals(group).rows);
    const Noise noise(row_of(by_group, group));
    double variance = is_solved(members[item]) && rows - own.edf > 0.5
                          ? (own.rss + misfit_floor * own.target_squares) / (rows - own.edf)
                          : missing;
    if (layout.family.reweights()) variance = noise.variance();
    noise.assume(layout.term_count(), context.options.gamma.value_or(1));
    noise.variance() = variance;
    const double mean_weight =
        layout.family.link == Link::identity ? context.statistics.mean_weights[group] : own.weight_sum / rows;
    if (!sums.empty() && is_solved(members[item]))
      measure(noise, std::span(sums).subspan(item * series, series), mean_weight,
              layout.family.traits().has_unit_variance ? std::fmax(1.0, rows - std::fmax(own.edf, 0)) : infinity);
  }
}

}  // namespace tamarack::internal
