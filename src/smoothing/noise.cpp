#include "smoothing/noise.hpp"

#include <cmath>

#include "model/options.hpp"
#include "smoothing/criterion.hpp"

namespace tamarack::internal {
namespace {

/// Lays out the coefficients and the terms' means, as `append_serial_sums` takes them.
struct CentreTask : WithoutScratch {
  Layout layout;
  Solutions solutions;
  Matrix<double> fits;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    double* fit = row_of(fits, member);
    worker.lanes(layout.size, [=, solved = row_of(solutions.coefficients, member)](int i) { fit[i] = solved[i]; });
    worker.each(layout.term_count(),
                [&](int t) { fit[layout.size + t] = solutions.term_mean(member, layout.terms(t), fit); });
  }
};

/// `sums` has the terms, and then the residuals.
void measure(const Noise& noise, std::span<const SerialSums> sums, double mean_weight) {
  constexpr double highest_rho = 0.99;
  const SerialSums& errors = sums.back();
  const double rho = noise.rho() = clamped(errors.products / errors.squares, 0.0, highest_rho);
  // The variance of a time's sum, over what it would be if its rows had nothing in common.
  const double shared = errors.row_squares > 0 ? 1 + errors.shared / mean_weight / errors.row_squares : 1;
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
                    const Solutions& solutions, const HostMatrix<double>& by_group) {
  const Layout& layout = context.design.layout;
  const auto outcomes = on_host(context.space, solutions.outcomes);
  const auto is_solved = [](const Solution& own) { return own.status == Status::ok; };
  std::vector<SerialSums> sums;
  if (measures_noise(context) && std::any_of(outcomes.data(), outcomes.data() + batch.size(), is_solved)) {
    const auto fits = allocate<Matrix<double>>("centred_fits", batch.size(), layout.size + layout.term_count());
    workers.run("centre_terms", std::ssize(batch), CentreTask{{}, layout, solutions, fits});
    sums = context.passes->serial_sums(workers, batch, fits);
  }
  const std::size_t series = layout.term_count() + 1;
  for (std::size_t member = 0; member < batch.size(); ++member) {
    const Index group = batch[member];
    const Solution& own = outcomes(member);
    const double freedom = static_cast<double>(context.statistics.totals(group).rows) - own.edf;
    const Noise noise(row_of(by_group, group));
    std::fill_n(row_of(by_group, group), by_group.extent(1), context.options.gamma.value_or(1));
    noise.variance() =
        is_solved(own) && freedom > 0.5 ? (own.rss + misfit_floor * own.target_squares) / freedom : missing;
    noise.rho() = missing;
    if (!sums.empty() && is_solved(own))
      measure(noise, std::span(sums).subspan(member * series, series), context.statistics.mean_weights[group]);
  }
}

}  // namespace tamarack::internal
